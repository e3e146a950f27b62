"""The bundle that a box starts from."""

from beltsort.box.folder import Box
from beltsort.box.shelf import Edition, Index, Shelf, digest_of
from beltsort.graders.bundle import FACTORY_BUNDLE, load_bundle
from beltsort.site.load import SiteFile


def stock_shelf(box: Box, site_file: SiteFile | None) -> Index:
    """Takes in the site file's bundle if that is new or changed, and the factory bundle if there is none."""
    shelf = Shelf(box)
    if (index := shelf.read()) and (site_file is None or index.has_taken_in(site_file)):
        return index
    named = site_file.site.bundle if site_file else None
    path = site_file.resolve(named, "bundle") if site_file else None
    if path:
        load_bundle(path)
    data = (path or FACTORY_BUNDLE).read_bytes()
    edition = Edition(version=0, delivered=digest_of(data), fitted=digest_of(data))
    source = (str(named), edition.delivered) if named else None

    def take_in(index: Index | None) -> Index:
        taken = index.switched_to(edition) if index else Index(current=edition)
        return taken.model_copy(update={"site_bundle": source, "fallback": None})

    return shelf.change(take_in, [data])
