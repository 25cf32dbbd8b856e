"""The tools of Gitea's MCP server that the shipped connector uses."""

import os

from stdio import fetch, serve


def api(owner, repo, path, method="GET", body=None):
    url = f"{os.environ['GITEA_HOST']}/api/v1/repos/{owner}/{repo}/{path}"
    return fetch(url, method, body, {"Authorization": "token " + os.environ["GITEA_ACCESS_TOKEN"]})


def list_issues(owner, repo, state):
    return api(owner, repo, f"issues?state={state}")


def issue_read(method, owner, repo, issue_number):
    return api(owner, repo, {"get": f"issues/{issue_number}", "get_comments": f"issues/{issue_number}/comments"}[method])


def issue_write(method, owner, repo, issue_number=None, **fields):
    path, verb = {
        "create": ("issues", "POST"),
        "update": (f"issues/{issue_number}", "PATCH"),
        "add_comment": (f"issues/{issue_number}/comments", "POST"),
    }[method]
    return api(owner, repo, path, verb, fields)


def get_file_contents(owner, repo, ref, path, **_):
    return api(owner, repo, f"raw/{path}?ref={ref}")


serve([list_issues, issue_read, issue_write, get_file_contents])
