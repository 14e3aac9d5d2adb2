"""The tests. This file keeps an installed package that is also called `tests` from hiding them."""
