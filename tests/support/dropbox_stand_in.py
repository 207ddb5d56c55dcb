"""The routes of Dropbox's API v2 that corpusmill uses, in the shapes that its SDK validates."""

import base64
import hashlib
import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, parse_qsl, urlencode, urlsplit

PAGE = 5
CODE, APP_SECRET = "granted", "the-apps-own-secret"


class Refusal(Exception):
    def __init__(self, tag, cause):
        self.body = {"error_summary": f"{tag}/{cause}/", "error": {".tag": tag, tag: {".tag": cause}}}


class DropboxStandIn(ThreadingHTTPServer):
    def __init__(self, app_key, refresh_token):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.grant = {
            "grant_type": ["refresh_token"],
            "client_id": [app_key],
            "refresh_token": [refresh_token],
        }
        self.tokens, self.consent = set(), None
        self.files, self.sessions, self.cursors, self.calls = {}, [], [], Counter()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def allow(self, address):
        """Where the consent page at this address sends a user who agrees."""
        asked = dict(parse_qsl(urlsplit(address).query))
        assert (asked["response_type"], asked["token_access_type"]) == ("code", "offline")
        self.consent = asked
        return f"{asked['redirect_uri']}?{urlencode({'code': CODE, 'state': asked['state']})}"

    def redeems(self, fields):
        """A code is good once, for its app and address, with the app's secret or PKCE's verifier."""
        if fields.get("grant_type") != "authorization_code" or fields["code"] != CODE or not self.consent:
            return False
        asked, self.consent = self.consent, None
        hashed = hashlib.sha256(fields.get("code_verifier", "").encode()).digest()
        challenge = base64.urlsafe_b64encode(hashed).decode().rstrip("=")
        is_proven = asked.get("code_challenge") == challenge or fields.get("client_secret") == APP_SECRET
        return is_proven and all(fields[name] == asked[name] for name in ("client_id", "redirect_uri"))

    def entries(self):
        """Metadata by lower-case path: paths match in any letter case."""
        found = {}
        for path, data in list(self.files.values()):
            digest = hashlib.sha256(data).hexdigest()
            times = dict.fromkeys(("client_modified", "server_modified"), "2026-01-01T00:00:00Z")
            fields = {".tag": "file", "size": len(data), "rev": digest[:12], "content_hash": digest, **times}
            while path:
                above, _, name = path.rpartition("/")
                names = {"name": name, "path_lower": path.lower(), "path_display": f"{above.lower()}/{name}"}
                found[path.lower()] = {"id": "id:1", **names, **fields}
                path, fields = above, {".tag": "folder"}
        return found

    def metadata(self, path, tag="path"):
        if not (entry := self.entries().get(path.lower())):
            raise Refusal(tag, "not_found")
        return entry

    def page(self, entries):
        self.cursors.append(entries[PAGE:])
        return {
            "entries": entries[:PAGE],
            "cursor": str(len(self.cursors) - 1),
            "has_more": len(entries) > PAGE,
        }

    def answer(self, route, argument, body):
        path = argument.get("path", "").lower()
        match route:
            case "get_metadata" | "download":
                return self.metadata(path)
            case "list_folder":
                if path and self.metadata(path)[".tag"] == "file":
                    raise Refusal("path", "not_folder")
                every = self.entries()
                if argument.get("recursive"):
                    return self.page([every[key] for key in every if f"{key}/".startswith(f"{path}/")])
                return self.page([every[key] for key in every if key.rpartition("/")[0] == path])
            case "list_folder/continue":
                return self.page(self.cursors[int(argument["cursor"])])
            case "upload":
                assert argument["mode"] == {".tag": "overwrite"}
                self.files[path] = (argument["path"], body)
                return self.metadata(path)
            case "upload_session/start":
                self.sessions.append(bytearray(body))
                return {"session_id": str(len(self.sessions) - 1)}
            case "upload_session/append_v2" | "upload_session/finish":
                session = self.sessions[int(argument["cursor"]["session_id"])]
                assert argument["cursor"]["offset"] == len(session)
                session += body
                return (
                    self.answer("upload", argument["commit"], bytes(session))
                    if "commit" in argument
                    else None
                )
            case "delete_v2":
                deleted = self.metadata(path, "path_lookup")
                self.files = {
                    key: file for key, file in self.files.items() if not f"{key}/".startswith(f"{path}/")
                }
                return {"metadata": deleted}
        raise AssertionError(route)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        server, route = self.server, self.path.removeprefix("/2/files/")
        server.calls[route] += 1
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if route == "/oauth2/token":
            fields = parse_qs(body.decode())
            if server.redeems({name: values[0] for name, values in fields.items()}):
                return self._reply(200, {"refresh_token": server.grant["refresh_token"][0]})
            if not server.grant.items() <= fields.items():
                return self._reply(400, {"error": "invalid_grant"})
            server.tokens.add(token := f"short-lived-{server.calls[route]}")
            return self._reply(200, {"access_token": token, "token_type": "bearer", "expires_in": 14400})
        if self.headers.get("Authorization", "").removeprefix("Bearer ") not in server.tokens:
            return self._reply(401, {"error_summary": "", "error": {".tag": "expired_access_token"}})
        argument = json.loads(self.headers.get("Dropbox-API-Arg") or body)
        try:
            result = server.answer(route, argument, body)
        except Refusal as refusal:
            return self._reply(409, refusal.body)
        if route != "download":
            return self._reply(200, result)
        data = server.files[result["path_lower"]][1]
        if span := self.headers["Range"]:
            first, last = span.removeprefix("bytes=").split("-")
            data = data[int(first) : int(last) + 1 if last else None]
        return self._reply(206 if span else 200, result, data)

    def _reply(self, status, result, data=None):
        self.send_response(status)
        if data is None:
            data = json.dumps(result).encode()
            self.send_header("Content-Type", "application/json")
        else:
            self.send_header("Dropbox-API-Result", json.dumps(result))
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)
