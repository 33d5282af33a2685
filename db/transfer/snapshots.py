"""Snapshots, which are what another system said of a record at one moment, and the pure rules for merging them."""

import json
from typing import Any, NamedTuple, cast

from ..derived import DERIVED_COLUMNS
from ..errors import Code, Refusal
from ..lifecycle import is_terminal
from ..limits import Limits
from ..models import Batch, Row, Table, encode_values, table_of
from ..rules.merging import merged_values

# Gaining a parent would take a task out of the set `hasParent: false`.
_NEVER_TAKEN = ("parent_id", *DERIVED_COLUMNS)
# These describe one state of the work, so an outdated snapshot cannot fill them in.
_STATE_COLUMNS = frozenset(
    {
        "stage",
        "agent_id",
        "finished_at",
        "output",
        "result_url",
        "output_url",
        "error_code",
        "failure_reason",
        "credits",
    }
)
_FINISHED = ("completed", "failed", "cancelled")


class Snapshot(NamedTuple):
    """`values` are in their stored form. A null one was reported as unset, and an absent one was not reported.

    `updated_at` is absent where the source has no such time. `unsets` names the metadata keys that the source
    unsets by leaving them out.
    """

    model: Table
    values: dict[str, Any]
    unsets: tuple[str, ...] = ()


def check_same_record(model: Table, known: Row, given_model: Table, given: Row) -> None:
    if (model, known["origin"]) != (given_model, given["origin"]):
        how = "was created through the API" if known["origin"] is None else f"came from {known['origin']}"
        raise Refusal(Code.CONFLICT, f"The id {given['id']!r} already names a {table_of(model)} that {how}.")


def is_outdated(known: Row, snapshot: Snapshot) -> bool:
    """Whether a snapshot describes an earlier state than the known one, or contradicts a terminal one."""
    given = snapshot.values
    if is_terminal(known):
        return given["status"] != known["status"]
    if is_terminal(given):
        return False
    if snapshot.model is Batch and sum(given[name] for name in _FINISHED) < sum(known[name] for name in _FINISHED):
        return True
    return "updated_at" in given and given["updated_at"] < known["updated_at"]


def _metadata(known: str | None, snapshot: Snapshot, is_update: bool, outdated: bool, limits: Limits) -> str | None:
    given: str | None = snapshot.values.get("metadata")
    if known == given:
        return known
    old, new = json.loads(known or "{}"), json.loads(given or "{}")
    if not isinstance(old, dict):
        # It was replaced through the API.
        return known
    old = cast(dict[str, Any], old)
    if is_update:
        merged = {key: value for key, value in (old | new).items() if key in new or key not in snapshot.unsets}
    else:
        withheld = snapshot.unsets if outdated else ()
        merged = old | {key: value for key, value in new.items() if old.get(key) is None and key not in withheld}
    return known if merged == old else encode_values(snapshot.model, {"metadata": merged or None}, limits)["metadata"]


def accepted_values(known: Row, snapshot: Snapshot, limits: Limits) -> dict[str, Any]:
    """The values to take. A snapshot updates a live record unless it is outdated; otherwise it only fills nulls."""
    outdated = is_outdated(known, snapshot)
    is_update = not outdated and not is_terminal(known)
    accepted = merged_values(known, snapshot.values, lambda _: is_update, _STATE_COLUMNS if outdated else ())
    for name in _NEVER_TAKEN:
        accepted.pop(name, None)
    if known.get("erased_at") is None:
        accepted["metadata"] = _metadata(known.get("metadata"), snapshot, is_update, outdated, limits)
    return accepted


def combined(first: Snapshot, second: Snapshot, limits: Limits) -> Snapshot:
    """Merge two snapshots of one record in one import. Stored one by one, they could change it on every run."""
    known, given = first.values, second.values
    check_same_record(first.model, known, second.model, given)
    outcomes = [(values["status"], values.get("external_id")) for values in (known, given)]
    if is_terminal(known) and is_terminal(given) and outcomes[0] != outcomes[1]:
        name = given.get("request_id") or given["id"]
        raise Refusal(Code.CONFLICT, f"An earlier record gives {name!r} another outcome.")
    unsets = tuple(dict.fromkeys(first.unsets + second.unsets))
    return Snapshot(first.model, known | accepted_values(known, second, limits), unsets)
