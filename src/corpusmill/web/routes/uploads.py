from fastapi import APIRouter, UploadFile

from corpusmill.api import uploads
from corpusmill.api.uploads import Upload
from corpusmill.web.access import Developer
from corpusmill.web.shapes import Limit, Page, Start, page_of

router = APIRouter(prefix="/uploads", tags=["uploads"])


@router.get("")
def list_uploads(_: Developer, start: Start = 0, limit: Limit = 100) -> Page[Upload]:
    """Newest first."""
    ids = page_of(uploads.upload_ids(), start, limit)
    return Page(list(map(uploads.get_upload, ids.rows)), ids.next)


@router.post("", status_code=201)
def add_upload(_: Developer, file: list[UploadFile]) -> Upload:
    """Keep documents, archives or JSON Lines files as a source. A file's name may have folders in it."""
    return uploads.save_upload((each.filename or "", each.file) for each in file)


@router.get("/{id}")
def get_upload(_: Developer, id: str) -> Upload:
    return uploads.get_upload(id)


@router.delete("/{id}", status_code=204)
def remove_upload(_: Developer, id: str) -> None:
    """Refused while it is a corpus's source."""
    uploads.remove_upload(id)
