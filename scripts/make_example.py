"""Write the web page's example table: made-up e-mails, whose labels follow a few rules and some chance."""

from pathlib import Path

import numpy as np
import polars as pl

OUT = Path(__file__).parents[1] / "src/phishtree/web/static/emails.csv"
ROWS = 800
MISLABELLED = 0.06

random = np.random.default_rng(7)
sender = random.choice(["colleague", "known company", "stranger"], ROWS, p=[0.3, 0.3, 0.4])
asks_for = random.choice(["nothing", "a reply", "a payment", "a password"], ROWS, p=[0.35, 0.25, 0.22, 0.18])
attachment = random.choice(["none", "document", "archive"], ROWS, p=[0.55, 0.28, 0.17])
urgent = random.random(ROWS) < 0.4
domain_age = np.where(sender == "stranger", random.lognormal(5, 1.5, ROWS), random.uniform(400, 7000, ROWS))

phishing = np.where(
    sender == "stranger",
    (domain_age < 90) | (attachment == "archive") | np.isin(asks_for, ["a payment", "a password"]),
    (asks_for == "a password") | ((asks_for == "a payment") & urgent),
) ^ (random.random(ROWS) < MISLABELLED)

pl.DataFrame(
    {
        "sender": sender,
        "asks for": asks_for,
        "urgent": np.where(urgent, "yes", "no"),
        "attachment": attachment,
        "domain age in days": pl.Series(domain_age.astype(int)).scatter(random.choice(ROWS, 30), None),
        "links": random.poisson(2, ROWS),
        "hour sent": random.integers(0, 24, ROWS),
        "kind": np.where(phishing, "phishing", "genuine"),
    }
).write_csv(OUT)
