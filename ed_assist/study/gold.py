"""The labels that predictions are scored against."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import Connection

from ed_assist.core.metrics import Scores
from ed_assist.store import columns, event_types


@dataclass(frozen=True)
class Gold:
    """Tables of triggers have the columns of `columns.SPAN`."""

    sentences: pd.DataFrame  # the annotated rows of `columns.sentences`
    triggers: pd.DataFrame

    def marked(self, predicted: pd.DataFrame) -> pd.DataFrame:
        """The predictions for these sentences, each with whether it is `right`."""
        own = _within(predicted, self.sentences)
        both = pd.concat([self.triggers, own], ignore_index=True)
        right: NDArray[np.bool_] = both.duplicated().to_numpy()[len(self.triggers) :]
        return own.assign(right=right)

    def scores(self, marked: pd.DataFrame) -> Scores:
        return Scores.from_counts(int(marked["right"].sum()), len(marked), len(self.triggers))


def original_and_revised(connection: Connection, document_ids: pd.Series) -> tuple[Gold, Gold]:
    every = columns.sentences(connection)
    own = every[every["annotated"] & every["document_id"].isin(document_ids)]
    original = _within(columns.triggers(connection), own)
    accepted = _within(columns.fetch(connection, event_types.ACCEPTED), own)
    return Gold(own, original), Gold(own, pd.concat([original, accepted]).drop_duplicates())


def _within(triggers: pd.DataFrame, sentences: pd.DataFrame) -> pd.DataFrame:
    inside = np.isin(triggers["sentence_id"], sentences["id"], kind="table")
    return triggers.loc[inside, columns.SPAN].drop_duplicates()
