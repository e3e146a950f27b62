"""Whether a new bundle may replace the one in use, and what differs between them."""

from collections.abc import Iterator

from beltsort.box.shelf import Edition
from beltsort.errors import UserError
from beltsort.graders.bundle import Bundle
from beltsort.graders.votes import is_rule
from beltsort.shots.fitness import right_outlet, unchecked
from beltsort.shots.routes import Routes
from beltsort.site.checks import check_bundle
from beltsort.site.schema import Site
from beltsort_tools.updates.fitting import Candidate

_WORSE_SHARE, _WORSE_PICTURES = 0.1, 2
"""Clearly worse is both: more than this share of a grade's pictures, and at least this many."""


def misfits(site: Site, new: Candidate) -> list[str]:
    return [
        problem.text for problem in check_bundle(site, new.bundle.grades, new.bundle.manifest.needs_depth)
    ]


def require_no_worse(site: Site, old: Bundle | None, edition: Edition, new: Candidate) -> None:
    if problems := misfits(site, new):
        raise UserError(f"it does not fit the site file: {problems[0]}")
    if old is None:
        return
    for grade in sorted(edition.confusion.keys() & new.edition.confusion.keys()):
        before = right_outlet(site, old.grades, edition.confusion, grade)
        after = right_outlet(site, new.bundle.grades, new.edition.confusion, grade)
        lost = before.right / before.pictures * after.pictures - after.right
        if lost >= _WORSE_PICTURES and lost > _WORSE_SHARE * after.pictures:
            raise UserError(
                f"{grade} gets clearly worse on this site's own pictures: {after} would reach their outlet, "
                f"against {before} now. Check the cases that were added or changed."
            )
    reasons = unchecked(site, new.bundle.grades, new.edition.confusion)
    if reasons and not unchecked(site, old.grades, edition.confusion):
        raise UserError(f"the box could not stay armed with it: {reasons[0]}.")


def changes(site: Site | None, old: Bundle | None, edition: Edition, new: Candidate) -> Iterator[str]:
    grades = new.bundle.grades
    before = old.grades if old else grades
    is_update = new.edition.version != edition.version
    if is_update and old and len(old.cases.cases) != len(new.bundle.cases.cases):
        yield f"The case base had {len(old.cases.cases):,} cases, and has {len(new.bundle.cases.cases):,}."
    for grade in grades:
        if grade not in before:
            where = (
                f", which goes to {site.outlets[Routes(site, grades).outlet_of_grade(grade)]}" if site else ""
            )
            yield f"New grade: {grade}{where}."
    if gone := [grade for grade in before if grade not in grades]:
        yield f"Grades that are gone: {', '.join(gone)}."
    if is_update and old and old.manifest.backbones != new.bundle.manifest.backbones:
        yield "The network's backbone is new."
    added, removed = _rules_of(new.bundle) - _rules_of(old), _rules_of(old) - _rules_of(new.bundle)
    if added or removed:
        yield f"Cases that a person enrolled or changed: {len(added)} added, {len(removed)} removed."
    if site is None:
        yield "There is no site file yet, so the routes were not checked."
        return
    if not new.edition.confusion:
        yield "This site has no labelled pictures to check it on."
    for grade in sorted(new.edition.confusion):
        tally = right_outlet(site, grades, new.edition.confusion, grade)
        line = f"{grade}: {tally} unseen pictures reach their outlet"
        was_scored = old and grade in edition.confusion
        yield line + (
            f" (before: {right_outlet(site, before, edition.confusion, grade)})." if was_scored else "."
        )
    for reason in unchecked(site, grades, new.edition.confusion):
        yield f"It cannot arm with this bundle: {reason}."


def _rules_of(bundle: Bundle | None) -> set[object]:
    cases = bundle.cases.cases if bundle else []
    return {(case.grade, case.modes, case.energies) for case in cases if is_rule(case)}
