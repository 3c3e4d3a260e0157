"""One loopback server that answers as GitHub's GraphQL and GitLab's REST API do, two entries to a page."""

import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN = "made-up-token"
PROJECT = "team/abacus"
PAGE = 2


@dataclass
class Post:
    """An issue, or with `commits` a merged pull request. The first title and body are the original ones."""

    titles: list[tuple[str, str]]  # each with its time
    bodies: list[tuple[str, str | None]]  # None for a version that was deleted from the history
    commits: list[str] = field(default_factory=list)
    closes: list[int] = field(default_factory=list)


@dataclass
class Site:
    url: str = ""
    messages: dict[str, str] = field(default_factory=dict)
    posts: dict[int, Post] = field(default_factory=dict)
    faults: dict[int, tuple] = field(default_factory=dict)  # by the request's number, from 0
    requests: list[dict] = field(default_factory=list)

    def answer(self, path, headers, body):
        self.requests.append({"path": path, "token": headers["Authorization"], "body": body})
        if fault := self.faults.get(len(self.requests) - 1):
            return fault
        if headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {}, {"message": f"Bad credentials: {headers['Authorization']}"}
        return (200, {}, self.graphql(**body)) if path == "/api/graphql" else self.rest(path)

    def graphql(self, query, variables):
        if f"{variables['owner']}/{variables['name']}" != PROJECT:
            return not_found(None, "repository")
        key, here = variables.get("key"), {"repository": {"nameWithOwner": PROJECT}}
        if key is None:
            return found({"id": "owner"})
        if "object(" in query:
            if key not in self.messages:
                return found(None)
            fields = {"message": self.messages[key]}
            pulls = [
                here
                | {"number": number, "createdAt": post.titles[0][0], "merged": True}
                | {"headRefOid": post.commits[-1], "mergeCommit": None}
                for number, post in self.posts.items()
                if key in post.commits
            ]
            lists = {"associatedPullRequests": pulls}
        else:
            post = self.posts.get(key)
            if post is None or bool(post.commits) != ("pullRequest(" in query):
                return not_found({"subject": None}, "repository", "subject")
            edits = post.bodies[::-1] if post.bodies[1:] else []
            fields = {"title": post.titles[-1][1], "body": post.bodies[-1][1], "createdAt": post.titles[0][0]}
            fields["lastEditedAt"] = edits[0][0] if edits else None
            lists = {
                "closingIssuesReferences": [here | {"number": number} for number in post.closes],
                "userContentEdits": [
                    {"editedAt": when, "deletedAt": None if text else when, "diff": text or "deleted"}
                    for when, text in edits
                ],
                "timelineItems": [
                    {"createdAt": when, "previousTitle": old}
                    for (_, old), (when, _) in zip(post.titles, post.titles[1:], strict=False)
                ],
            }
        if not (asked := re.search(r"page: (\w+)", query)):
            return found(fields)
        nodes, start = lists[asked[1]], int(variables["after"] or 0)
        info = {"hasNextPage": start + PAGE < len(nodes), "endCursor": str(start + PAGE)}
        return found({"page": {"pageInfo": info, "nodes": nodes[start : start + PAGE]}})

    def rest(self, address):
        url = urlsplit(address)
        match [unquote(part) for part in url.path.removeprefix("/api/v4/projects/").split("/")]:
            case ["team/abacus" | "7", *rest]:
                body = self.resource(rest)
            case _:
                body = None
        if body is None:
            return 404, {}, {"message": "404 Not Found"}
        if not isinstance(body, list):
            return 200, {}, body
        page = int(parse_qs(url.query)["page"][0])
        following = str(page + 1) if page * PAGE < len(body) else ""
        return 200, {"x-next-page": following}, body[(page - 1) * PAGE : page * PAGE]

    def resource(self, parts):
        match parts:
            case []:
                return {"id": 7}
            case ["repository", "commits", commit] if commit in self.messages:
                return {"message": self.messages[commit]}
            case ["repository", "commits", commit, "merge_requests"]:
                return [
                    {"iid": number, "project_id": 7, "state": "merged", "created_at": post.titles[0][0]}
                    | {"sha": post.commits[-1], "merge_commit_sha": None}
                    for number, post in self.posts.items()
                    if commit in post.commits
                ]
            case [kind, number, *rest] if number.isdigit() and (post := self.posts.get(int(number))):
                if bool(post.commits) == (kind == "merge_requests"):
                    return parts_of(post)["/".join(rest)]
        return None


def parts_of(post):
    notes = [(when, "changed the description") for when, _ in post.bodies[1:]]
    notes += [(when, '<p>changed title from <code class="idiff">a</code></p>') for when, _ in post.titles[1:]]
    comments = [{"body": "changed the description", "system": False, "created_at": "2030-01-01T00:00:00Z"}]
    return {
        "": {"title": post.titles[-1][1], "description": post.bodies[-1][1], "created_at": post.titles[0][0]},
        "notes": comments * PAGE
        + [{"body": text, "system": True, "created_at": when} for when, text in notes],
        "closes_issues": [
            {"id": "JIRA-1", "title": "Elsewhere"},
            *({"iid": number, "project_id": 7} for number in post.closes),
        ],
    }


def found(subject):
    return {"data": {"repository": {"subject": subject}}}


def not_found(repository, *path):
    error = {"type": "NOT_FOUND", "path": path, "message": "Could not resolve"}
    return {"data": {"repository": repository}, "errors": [error]}


@contextmanager
def serving():
    site = Site()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
            status, headers, body = site.answer(self.path, self.headers, json.loads(sent or "null"))
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        site.url = f"http://127.0.0.1:{server.server_port}/{PROJECT}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            server.shutdown()
