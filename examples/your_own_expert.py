"""An expert of your own joins the mixture, and earns its weight. The sales are synthetic."""

import math

import numpy as np

from streamcp.online import AdaptiveConformalRegressor


class LastSale:
    """Forecasts what the same product sold last time, and sits out a new one."""

    def __init__(self):
        self.sales = {}

    def predict(self, context):
        product = context.row["product"]
        return self.sales.get(product), product  # The forecast, and a memo.

    def update(self, context, product, label):
        self.sales[product] = label


generator = np.random.default_rng(0)
usual = generator.uniform(10, 100, size=500)
model = AdaptiveConformalRegressor((0, math.inf), experts=[LastSale()])
for product in generator.integers(500, size=2000):
    row = {"product": f"product {product}"}
    interval = model.predict_one(row, with_interval=True)
    model.learn_one(row, usual[product] + generator.uniform(-2, 2))

print(f"weight {model.expert_weights['LastSale']:.2f}, coverage {model.coverage:.0%}")
# weight 0.96, coverage 90%
