"""The setting that every method on a user's own code has."""

from pydantic import BaseModel, Field, InstanceOf, computed_field

from ..own.examined import Own


class OwnSettings(BaseModel, frozen=True, extra="forbid"):
    """Only the digest is ever written out, and no file can supply the code."""

    own: InstanceOf[Own] = Field(exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def code(self) -> str:
        return self.own.digest
