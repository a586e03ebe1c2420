"""The forms that a model's replies must take. Their descriptions are part of the prompt."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Action = Literal["buy", "sell", "short", "cover", "hold"]
Stance = Literal["bullish", "bearish", "neutral"]


class _Reply(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Citation(_Reply):
    fact: str = Field(description="A fact's id, exactly as given.")
    value: float | None = Field(description="The figure that you rely on, or null for text.")


class Order(_Reply):
    symbol: str
    reasoning: str
    evidence: list[Citation]
    action: Action
    size: float = Field(
        ge=0,
        le=1,
        description="For buy and short, the share of equity to spend: 0.1 is 10%. For sell and "
        "cover, the share of the position to close: 1 is all. For hold, 0.",
    )
    stop_loss_pct: float | None = Field(
        description="The stop's distance from the present price: 2 is 2%. Null changes nothing."
    )
    take_profit_pct: float | None = Field(description="The same, for the target.")


class Proposal(_Reply):
    reasoning: str = Field(description="Your overall view, in a few sentences.")
    orders: list[Order] = Field(description="A symbol with no order is held.")


class Outlook(_Reply):
    symbol: str
    reasoning: str
    stance: Stance


class MarketAnalysis(_Reply):
    summary: str
    outlooks: list[Outlook]


class PortfolioAnalysis(_Reply):
    summary: str
    concerns: list[str]


class Prohibition(_Reply):
    symbol: str
    action: Literal["buy", "short"]
    reasoning: str


class PolicyCheck(_Reply):
    summary: str
    ruled_out: list[Prohibition] = Field(description="Entries that the policy forbids now.")


class ArticleDigest(_Reply):
    summary: str = Field(description="One sentence.")
    sentiment: float = Field(ge=-1, le=1, description="From -1, very bad for the stock, to 1.")


class NewsDigest(_Reply):
    articles: list[ArticleDigest] = Field(description="One for each article, in the same order.")
