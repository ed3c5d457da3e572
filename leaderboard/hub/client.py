"""huggingface-hub with a time limit on every request, and one error that says what to do."""

import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Literal, NamedTuple
from urllib.parse import quote

import httpx2
import huggingface_hub as hf
from huggingface_hub import errors
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, validate_repo_id  # type: ignore[attr-defined]

from leaderboard.errors import LeaderboardError
from leaderboard.text import clean

Kind = Literal["missing", "revision", "gated", "denied", "conflict", "unreachable", "refused"]


class HubError(LeaderboardError):
    def __init__(self, kind: Kind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class RemoteFile(NamedTuple):
    path: str
    size: int
    content_id: str


class Hub:
    def __init__(self, offline: bool = False) -> None:
        self.offline = offline
        self.timeout = float(os.environ.get("LEADERBOARD_HUB_TIMEOUT") or 20)
        self.api = hf.HfApi()

    @contextmanager
    def asking(self, about: str) -> Iterator[None]:
        """Turns whatever goes wrong with requests about something into a HubError."""
        if self.offline:
            raise HubError(
                "unreachable", f"{about}: the Hub is not asked in offline mode. Drop --offline and HF_HUB_OFFLINE."
            )
        _give_up_after(self.timeout)
        try:
            yield
        except errors.HfHubHTTPError as error:
            kind, problem = _explain(error)
            raise HubError(kind, f"{about}: {problem}") from None
        except errors.HFValidationError:
            raise HubError("missing", f"{clean(about)}: that is not a Hub name. Write it as OWNER/NAME.") from None
        except errors.LocalTokenNotFoundError:
            raise HubError("denied", f"{about}: this needs a token. Run `hf auth login`, or set HF_TOKEN.") from None
        except (httpx2.HTTPError, ConnectionError, errors.LocalEntryNotFoundError, json.JSONDecodeError) as error:
            cause = "it could not be reached"
            if isinstance(error, httpx2.TimeoutException):
                cause = f"it stalled for {self.timeout:g} s"
            elif isinstance(error, httpx2.RemoteProtocolError | httpx2.ReadError | json.JSONDecodeError):
                cause = "its answer was cut off"
            raise HubError(
                "unreachable", f"{about}: the Hub is unreachable ({cause}). Check the connection and try again."
            ) from None

    def head(self, dataset: str) -> str:
        with self.asking(dataset):
            return self.api.dataset_info(dataset, timeout=self.timeout, expand=["sha"]).sha or ""

    def files(
        self, repo: str, folder: str | None = None, revision: str | None = None, kind: str = "dataset"
    ) -> list[RemoteFile]:
        """As `HfApi.list_repo_tree`, which would retry a stall or an error for minutes before saying anything."""
        found: list[RemoteFile] = []
        inner = f"/{quote(folder, safe='')}" if folder else ""
        url: str | None = f"{self.api.endpoint}/api/{kind}s/{repo}/tree/{revision or 'main'}{inner}?recursive=true"
        with self.asking(repo):
            validate_repo_id(repo)
            while url:
                response = hf.get_session().get(url, headers=build_hf_headers())
                hf_raise_for_status(response)
                found += [RemoteFile(f["path"], f["size"], f["oid"]) for f in response.json() if f["type"] == "file"]
                url = response.links.get("next", {}).get("url")
        return found

    def download(
        self,
        repo: str,
        path: str,
        into: IO[bytes],
        revision: str | None = None,
        kind: str = "dataset",
        limit: int | None = None,
    ) -> None:
        """Past the library's cache, which would keep gated questions on disk."""
        with self.asking(f"{repo}/{path}"):
            url = hf.hf_hub_url(repo, path, repo_type=kind, revision=revision)
            headers = build_hf_headers(token=False if kind == "model" else None)
            with hf.get_session().stream("GET", url, headers=headers) as response:
                if response.is_error:
                    response.read()
                hf_raise_for_status(response)
                for chunk in response.iter_bytes():
                    into.write(chunk)
                    if limit and into.tell() > limit:
                        raise HubError("refused", f"{repo}/{path}: it is over the limit of {limit >> 20} MB.")
        into.seek(0)

    def read(
        self, repo: str, path: str, revision: str | None = None, kind: str = "dataset", limit: int | None = None
    ) -> bytes:
        content = io.BytesIO()
        self.download(repo, path, content, revision, kind, limit)
        return content.getvalue()

    def commit(
        self,
        repo: str,
        add: Mapping[str, bytes | Path],
        delete: Iterable[str],
        message: str,
        parent: str | None = None,
        kind: str = "dataset",
    ) -> str:
        operations: list[hf.CommitOperationAdd | hf.CommitOperationDelete] = [
            *(hf.CommitOperationAdd(path, content) for path, content in add.items()),
            *map(hf.CommitOperationDelete, delete),
        ]
        with self.asking(repo):
            return self.api.create_commit(
                repo, operations, commit_message=message, repo_type=kind, parent_commit=parent
            ).oid

    def create_dataset(self, dataset: str) -> None:
        with self.asking(dataset):
            self.api.create_repo(dataset, repo_type="dataset", private=True, exist_ok=True)

    def model(self, name: str, revision: str | None = None) -> hf.ModelInfo:
        """As anyone sees it: the board's own token must not reveal its owner's private models."""
        with self.asking(name):
            return self.api.model_info(name, revision=revision, timeout=self.timeout, token=False)

    def weights(self, name: str, revision: str) -> str:
        """The folder that holds a model at this revision, downloaded if need be."""
        with self.asking(name):
            return str(hf.snapshot_download(name, revision=revision))


@lru_cache(maxsize=1)
def _give_up_after(seconds: float) -> None:
    """The library's own client waits for ever."""
    hf.set_client_factory(lambda: httpx2.Client(follow_redirects=True, timeout=seconds))


def _explain(error: errors.HfHubHTTPError) -> tuple[Kind, str]:
    status = error.response.status_code
    said = f" It said: {clean(error.server_message, 200)}" if error.server_message else ""
    if isinstance(error, errors.GatedRepoError):
        return ("gated", "it is gated. Accept its terms on the Hub, and use that account's token (`hf auth login`).")
    if isinstance(error, errors.RevisionNotFoundError):
        return "revision", "the Hub has no such revision of it. Give a branch, a tag or a commit."
    if status == 404 or isinstance(error, errors.RepositoryNotFoundError):
        return (
            "missing",
            f"the Hub does not have it, or it is private ({status}). Check the name and your token (HF_TOKEN).",
        )
    if status in (401, 403):
        return (
            "denied",
            f"the Hub refused access ({status}). Use a token that has the right to this (`hf auth login`, "
            f"or HF_TOKEN).{said}",
        )
    if status in (409, 412):
        return "conflict", "someone else wrote to it at the same moment. Try again."
    if status == 429:
        return (
            "unreachable",
            "the Hub is unreachable for now, as its rate limit was reached (429). Try again in five minutes.",
        )
    if status >= 500:
        return "unreachable", f"the Hub is unreachable, with a server error ({status}). Try again later."
    return "refused", f"the Hub refused the request ({status}).{said}"
