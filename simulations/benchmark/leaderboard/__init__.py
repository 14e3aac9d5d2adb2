"""Tasks of two public leaderboards, fev-bench and GIFT-Eval, beside their published figures."""
