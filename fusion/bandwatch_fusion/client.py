"""Asking a running center over HTTP, for the commands."""

import os
from pathlib import Path
from typing import Any

import httpx

from bandwatch.errors import BandwatchError
from bandwatch_fusion.addresses import HTTP_PORT, LOOPBACK, Address, parse_address
from bandwatch_fusion.folder import DataFolder

TIMEOUT_S = 120.0  # a survey of months of history on a small machine
CONNECT_TIMEOUT_S = 5.0
USUAL = Address(LOOPBACK, HTTP_PORT)


class CenterClient:
    """With no `url`, it asks the center of the data folder. That folder's token goes to no other center."""

    def __init__(self, url: str | None = None, token: str | None = None, data: Path | None = None) -> None:
        url, token = url or os.environ.get("BANDWATCH_CENTER"), token or os.environ.get("BANDWATCH_TOKEN")
        folder = DataFolder(data)
        if not url and (running := folder.running()):
            url, token = running.http, token or folder.token()
        elif not url and (named := data or os.environ.get("BANDWATCH_DATA")):
            raise BandwatchError(f"no center runs on {named}: start `bandwatch fusion --data {named}`")
        self.url = url.rstrip("/") if url and "://" in url else f"http://{parse_address(url or USUAL, USUAL)}"
        try:
            self._http = httpx.Client(
                base_url=f"{self.url}/api/v1/",
                headers={"Authorization": f"Bearer {token}"} if token else None,
                timeout=httpx.Timeout(TIMEOUT_S, connect=CONNECT_TIMEOUT_S),
                trust_env=not Address(httpx.URL(self.url).host, 0).is_loopback,  # no proxy can reach our loopback
            )
        except (httpx.InvalidURL, UnicodeError) as error:
            raise BandwatchError(f"the center's address or token cannot be used: {error}") from error

    def get(self, path: str, **query: Any) -> Any:
        return self._json(self.request("GET", path, params={k: v for k, v in query.items() if v is not None}))

    def get_all(self, path: str, **query: Any) -> list[Any]:
        """Every page of the list that has the path's name."""
        page = self.get(path, limit=1000, **query)
        items = page[path]
        while page["next"]:
            page = self.get(path, limit=1000, cursor=page["next"], **query)
            items += page[path]
        return items

    def post(self, path: str, json: Any = None) -> Any:
        return self._json(self.request("POST", path, json=json))

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            response = self._http.request(method, path, **options)
        except httpx.HTTPError as error:
            fix = "start `bandwatch fusion`, or give --center"
            raise BandwatchError(f"no center answers at {self.url} ({error}): {fix}") from error
        if not response.is_success:
            detail = self._json(response).get("detail", response.reason_phrase)
            if response.status_code == httpx.codes.UNAUTHORIZED:
                detail += ": give it with --token or BANDWATCH_TOKEN"
            raise BandwatchError(f"{response.url} answers: {detail}" if detail == response.reason_phrase else detail)
        return response

    def _json(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError as error:
            raise BandwatchError(f"{self.url} does not answer like a center (HTTP {response.status_code})") from error
