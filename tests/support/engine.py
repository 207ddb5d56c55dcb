"""A stand-in for the part of Docker's Engine API that corpusmill uses. A container is a `WebServer`."""

import base64
import json
import re
import struct
import uuid
from urllib.parse import parse_qs, unquote, urlsplit

from support.outside import WebServer


class StandInEngine(WebServer):
    def __init__(self, program):
        """`program` answers the containers' requests. Without one, they end at once."""
        super().__init__(self._respond)
        self.program = program
        self.images = {"probe:1": "sha256:1111"}
        self.registry = {}
        """Images that can be pulled, each with its password."""
        self.containers = {}
        self.created = []

    def server_close(self):
        for container in self.containers.values():
            self._stop(container)
        super().server_close()

    def _respond(self, request):
        url = urlsplit(request.path)
        path = re.sub(r"^/v[\d.]+", "", unquote(url.path))
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        if path == "/version":
            return {"ApiVersion": "1.41"}
        if path == "/images/create":
            return self._pull(f"{query['fromImage']}:{query['tag']}", request.headers["X-Registry-Auth"])
        if match := re.fullmatch("/images/(.+)/json", path):
            return (
                {"Id": self.images[match[1]]}
                if match[1] in self.images
                else (404, {"message": "No such image"})
            )
        if path == "/containers/json":
            name, _, value = json.loads(query["filters"])["label"][0].partition("=")
            return [self._summary(id) for id, c in self.containers.items() if c["Labels"].get(name) == value]
        if path == "/containers/create":
            self.created.append(request.json)
            self.containers[id := uuid.uuid4().hex] = {**request.json, "server": None}
            return 201, {"Id": id}
        id, _, action = path.removeprefix("/containers/").partition("/")
        if id not in self.containers:
            return 404, {"message": "No such container"}
        return self._act(id, "remove" if request.method == "DELETE" else action)

    def _pull(self, image, login):
        password = json.loads(base64.urlsafe_b64decode(login)).get("password") if login else None
        if image not in self.registry or self.registry[image] != password:
            return 404, {"message": f"pull access denied for {image}"}
        self.images[image] = "sha256:2222"
        return {"status": "Downloaded"}

    def _summary(self, id):
        container = self.containers[id]
        state = "running" if container["server"] else "exited"
        return {"Id": id, "Image": container["Image"], "Labels": container["Labels"], "State": state}

    def _act(self, id, action):
        container = self.containers[id]
        server = container["server"]
        if action == "json":
            [port] = container["HostConfig"]["PortBindings"]
            ports = {port: [{"HostIp": "127.0.0.1", "HostPort": str(server.server_port)}]} if server else {}
            state = {"Running": bool(server)}
            return {"State": state, "NetworkSettings": {"Ports": ports}, "Config": {"Tty": False}}
        if action == "logs":
            return struct.pack(">BxxxL", 2, 14) + b"no model found"
        if action == "start":
            container["server"] = self.program and WebServer(self.program)
        else:
            self._stop(container)
        if action == "remove":
            del self.containers[id]
        return 204, b""

    def _stop(self, container):
        if container["server"]:
            container["server"].server_close()
        container["server"] = None
