"""What the user is told about a decision, with the decision's topic for code to go by."""

from collections.abc import Collection, Iterable
from typing import Literal, Self

Topic = Literal["input", "scale", "features", "batch", "covariates", "subjects", "values", "cohorts"]


class Notice(str):
    """A sentence for the user. It prints and is stored as text; code looks only at its `topic`."""

    topic: Topic

    def __new__(cls, text: str, topic: Topic = "input") -> Self:
        notice = super().__new__(cls, text)
        notice.topic = topic
        return notice


def about(topic: Topic, sentences: Iterable[str]) -> tuple[Notice, ...]:
    """Make notices of one topic from sentences."""
    return tuple(Notice(sentence, topic) for sentence in sentences)


def without(topics: Collection[Topic], notices: Iterable[Notice]) -> tuple[Notice, ...]:
    """Leave out the notices of these topics. Plain text, in a Dataset made by hand, has none."""
    return tuple(notice for notice in notices if getattr(notice, "topic", None) not in topics)
