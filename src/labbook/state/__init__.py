"""Folds records into what stands now. Pure: nothing here reads or writes."""

from labbook.state.entry import Backlink, Entry, Standing, Status
from labbook.state.fold import State

__all__ = ["Backlink", "Entry", "Standing", "State", "Status"]
