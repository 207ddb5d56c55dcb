"""The first format. A new ledger is made from `ledger.schema`, so nothing leads up to it."""

revision = "0001"
down_revision = None


def upgrade() -> None:
    pass
