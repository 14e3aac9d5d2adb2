"""What is kept of a key. All but its model is saved as an attachment to that."""

from dataclasses import dataclass, field

from streamcp._fields import Fields
from streamcp.files.saved.schema import from_plain, to_plain
from streamcp.online.batches import BatchRegressor
from streamcp.spark.learned import LearnedLabels

ATTACHMENT = "spark"


@dataclass
class KeyState:
    """A key's model, and what its stream needs to know beside that.

    Attributes:
        run: with expiry, the run of the query that brought the key's last event.
        is_reprieved: whether it has been given its time anew since that event.
    """

    model: BatchRegressor
    learned: LearnedLabels = field(default_factory=LearnedLabels)
    run: str | None = None
    is_reprieved: bool = False

    @classmethod
    def of(cls, model: BatchRegressor) -> "KeyState":
        """From a model that `as_model` gave. One without the attachment has nothing on record."""
        if ATTACHMENT not in model.attachments:
            return cls(model)
        fields = Fields(from_plain(model.attachments[ATTACHMENT]))
        return cls(
            model,
            LearnedLabels.from_fields(fields),
            fields.optional("run", str),
            fields.get("is_reprieved", bool),
        )

    def as_model(self) -> BatchRegressor:
        fields = self.learned.to_fields() | {"run": self.run, "is_reprieved": self.is_reprieved}
        self.model.attachments[ATTACHMENT] = to_plain(fields)
        return self.model
