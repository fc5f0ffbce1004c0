"""Redraw the pictures in docs/shap.md, from made-up loans."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import shap

import phishtree

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
N_LOANS = 4000


def made_up_loans():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "income": random.lognormal(10.4, 0.5, N_LOANS).round(-2),
            "amount": random.lognormal(9, 0.6, N_LOANS).round(-2),
            "late payments": random.poisson(0.7, N_LOANS),
            "home": random.choice(["owner", "rent", "parents"], N_LOANS, p=[0.5, 0.35, 0.15]),
            "age": random.integers(19, 75, N_LOANS),
        }
    )
    log_odds = (
        1.2 * np.log(X["amount"] / X["income"]) + 0.8 * X["late payments"] + (X["home"] == "rent") - X["age"] / 50
    )
    X["income"] = X["income"].mask(random.random(N_LOANS) < 0.08)
    return X, random.logistic(size=N_LOANS) < log_odds


def save(name):
    plt.savefig(IMAGES / name, dpi=90, bbox_inches="tight")
    plt.close()


def main():
    X, went_bad = made_up_loans()
    model = phishtree.BoostedClassifier().fit(X, went_bad)
    explanation = shap.Explanation(model.shap_values(X), model.expected_value_, X.to_numpy(), feature_names=list(X))
    shap.plots.waterfall(explanation[0], show=False)
    save("shap-waterfall.png")
    shap.plots.beeswarm(explanation, show=False)
    save("shap-beeswarm.png")


if __name__ == "__main__":
    main()
