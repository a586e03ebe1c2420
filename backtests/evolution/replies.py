"""The forms of a model's replies. Their descriptions are part of the prompt."""

from pydantic import BaseModel, Field

from agents.personas.persona import MAX_POLICY

_WHOLE = f"The whole policy, as it should read, in at most {MAX_POLICY} characters."


class DayInReview(BaseModel):
    observations: list[str]
    errors: list[str] = Field(description="Where a decision went against the policy's principles.")
    opportunities: list[str]


class Claim(BaseModel):
    text: str = Field(description="One general sentence, with no date, price or symbol.")
    decisions: list[str] = Field(description="The ids of the decisions that show it, such as D3.")


class Finding(Claim):
    repeats: str | None = Field(
        description="The id of a lesson or earlier finding that means the same, or null."
    )


class Contradiction(Claim):
    lesson: str = Field(description="The lesson's id, such as L1.")


class Reflection(BaseModel):
    errors: list[Finding]
    missed_opportunities: list[Finding]
    contradicted_lessons: list[Contradiction]


class Hypothesis(BaseModel):
    idea: str = Field(description="The one change, and the finding that it answers.")
    policy: str = Field(description=_WHOLE)


class Hypotheses(BaseModel):
    hypotheses: list[Hypothesis]


class Merge(BaseModel):
    merged_policy: str = Field(description=_WHOLE)
