"""What a program written against an older catalog would miss in a newer one."""

from collections.abc import Iterator

from errbridge.catalog._faults import Fault
from errbridge.catalog._model import Catalog, Entry, written


def _lost(old: Catalog, before: str, new: Catalog, after: str) -> str:
    """The nearest class that caught `before` and does not catch `after`, if there is one."""
    kept = {*new.catchers(after), old.root_class}  # A change of root is reported once.
    return next((written(name) for name in old.catchers(before) if name not in kept), "")


def faults(old: Catalog, new: Catalog) -> Iterator[Fault]:
    for key in ("namespace", "python_module", "root_class"):
        before, after = getattr(old, key), getattr(new, key)
        if before and before != after:
            yield new.place.fault(f"`{key}` was `{before}`, and is now `{after}`", key)
    if old.is_headline and not new.is_headline:
        cause = "`report` was `headline`, and `str(e)` would now be the whole report"
        yield new.place.fault(cause, "report")
    for name, error_class in old.classes.items():
        if name not in new.classes:
            yield error_class.place.fault("the class has been removed")
        elif lost := _lost(old, name, new, name):
            yield new.classes[name].place.fault(
                f"the class no longer derives from `{lost}`", "base"
            )
    for name, entry in old.entries.items():
        if name not in new.entries:
            yield entry.place.fault(f"the code `{old.code(entry)}` has been removed")
            continue
        now = new.entries[name]
        if lost := _lost(old, entry.class_name, new, now.class_name):
            yield now.place.fault(
                f"`except {lost}` no longer catches it, as a `{written(now.class_name)}`", "class"
            )
        if now.component != entry.component:
            yield now.place.fault(
                f"it has left the header errors/{entry.component}.h, which C++ includes"
            )
        if entry.in_kernel and not now.in_kernel:
            yield now.place.fault("it is no longer `in_kernel`, so kernels lose its reporter")
        for cause in _field_changes(entry, now):
            yield now.place.fault(cause, "fields")


def _field_changes(old: Entry, new: Entry) -> Iterator[str]:
    before, after = ({field.name: field for field in entry.fields} for entry in (old, new))
    for name, field in before.items():
        if name not in after:
            yield f"field `{name}` has been removed"
        elif after[name].type != field.type:
            yield f"field `{name}` was of type `{field.type}`, and is now `{after[name].type}`"
    kept = [name for name in before if name in after]
    if list(after)[: len(kept)] != kept:
        yield f"the fields have been reordered; they have to start with {', '.join(kept)}"
    for name, field in after.items():
        if name not in before and not field.optional:
            yield f'the new field `{name}` is required; make it optional, as "{field.type}?"'
