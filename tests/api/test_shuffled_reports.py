"""Any order and any repeats of one consistent set of reports give the same task."""

import random
from collections import defaultdict

import pytest
from recount import recount
from tasktrail.db.times import SECOND, format_time

REPORT = "mutation($r: [TaskReportInput!]!) { reportTasks(reports: $r) { changed error { code message } } }"
TASKS = """{ tasks(first: 1000) { nodes {
    id version createdAt status stage progress type text preview input output resultUrl errorCode failureReason
    failureDetail inputTokens outputTokens credits externalId traceId userId agentId source tags labels metadata
    parent { id } history { status stage at } attempt startedAt finishedAt leaseExpiresAt lateReport { status }
    attempts { number agentId externalId startedAt finishedAt outcome errorCode failureReason } } } }"""
STORIES = 25
SHUFFLES = 3
# Longer than any story and any test, so that no lease lapses.
LEASE = 10**6


class Story:
    """The reports about one task in the order of their times, and what they say of it."""

    def __init__(self, chance, time):
        self.chance, self.time = chance, time
        self.reports, self.attempts = [], []
        self.expected = {"status": "PENDING", "labels": {}}
        self.tokens = 0
        self.ask()
        agent, count = 0, chance.randint(0, 4)
        for number in range(1, count + 1):
            self.work(f"worker-{agent}")
            if number < count and chance.random() < 0.4:
                self.attempts[-1]["outcome"] = "LOST"
                agent += 1
            elif number < count or chance.random() < 0.2:
                self.retry()
                agent += chance.randint(0, 1)
        if self.expected["status"] != "PENDING" and chance.random() < 0.75:
            self.finish()
        if "externalId" in self.expected:
            self.tell(is_webhook=True, resultUrl="https://example.com/r", labels={"region": "eu"})

    def some(self, **values):
        return {name: value for name, value in values.items() if self.chance.random() < 0.5}

    def tell(self, *, is_webhook=False, at_once=False, **values):
        self.time += 0 if at_once else self.chance.randint(1, 5 * SECOND)
        self.reports.append({"at": format_time(self.time), "is_webhook": is_webhook, **values})
        unchecked = ("willRetry", "leaseSeconds", "parentId", "labels")
        self.expected |= {name: value for name, value in values.items() if name not in unchecked}
        self.expected["labels"] |= values.get("labels", {})

    def error(self):
        mark = self.chance.randrange(1000)
        return self.some(errorCode=f"E{mark}", failureReason=f"why {mark} " * 50, failureDetail=f"trace {mark}")

    def clear_error(self):
        self.expected |= dict.fromkeys(("errorCode", "failureReason", "failureDetail"))

    def ask(self):
        given = self.some(input={"n": [1, 2]}, parentId="parent", createdAt=format_time(self.time), stage="queued")
        given |= self.some(type="render", userId="u", source="api", tags=["red"], metadata={"m": 0}, traceId="trace")
        self.tell(status="PENDING", text="a Walrus", labels={"model": "m0", "queue": "q"}, **given)

    def work(self, agent):
        self.clear_error()
        # The next attempt may begin at the very moment of the retry.
        at_once = self.expected["status"] == "PENDING" and self.chance.random() < 0.3
        given = self.some(leaseSeconds=LEASE, stage="starting", externalId="provider's")
        self.tell(at_once=at_once, status="PROCESSING", agentId=agent, **given)
        self.attempts.append(
            {"agentId": agent, "startedAt": format_time(self.time), "outcome": None, "errorCode": None}
        )
        for _ in range(self.chance.randint(0, 4)):
            self.tokens += 10
            given = self.some(status=self.chance.choice(["PROCESSING", "PAUSED"]), agentId=agent, leaseSeconds=LEASE)
            given |= self.some(stage=self.chance.choice("abc"), progress=self.chance.random(), output=[self.tokens])
            given |= self.some(labels={"model": f"m{self.tokens}"}, metadata={"m": self.tokens}, tags=[agent])
            self.tell(**given, **self.some(outputTokens=self.tokens, credits=self.tokens / 8))

    def retry(self):
        error = self.error()
        self.tell(status="PENDING", willRetry=True, **error)
        self.attempts[-1] |= {"outcome": "RETRIED", "errorCode": error.get("errorCode")}

    def finish(self):
        status = self.chance.choice(["COMPLETED", "COMPLETED", "FAILED", "CANCELLED"])
        given = self.error() if status == "FAILED" else self.some(output={"done": True}, progress=1)
        given |= self.some(inputTokens=7, outputTokens=self.tokens + 1, credits=100)
        is_webhook = "externalId" in self.expected and self.chance.random() < 0.5
        self.tell(is_webhook=is_webhook, at_once=self.chance.random() < 0.3, status=status, **given)
        self.attempts[-1] |= {"outcome": status, "errorCode": given.get("errorCode")}
        self.expected |= {"finishedAt": format_time(self.time), "leaseExpiresAt": None}

    def under(self, task_id):
        """The reports, for a task with this id. Its external id is the same."""
        reports = [dict(report) for report in self.reports]
        for report in reports:
            if "externalId" in report:
                report["externalId"] = task_id
            report["externalId" if report.pop("is_webhook") else "id"] = task_id
        return reports


def send(api, chance, reports):
    """In groups of any size. A webhook that comes before its external id is known is sent again, as by a provider."""
    results, early = [], []
    while reports:
        size = chance.choice([1, 3, 20, 100, 200])
        group, reports = reports[:size], reports[size:]
        for report, result in zip(group, api.one(REPORT, r=group), strict=True):
            if result["error"]:
                assert result["error"]["code"] == "NOT_FOUND" and "id" not in report, result
                early.append(report)
            results.append(result)
    return results + api.one(REPORT, r=early) if early else results


def tasks_of(api):
    return {task["id"]: task for task in api.one(TASKS)["nodes"]}


def comparable(task, story):
    own = {"id", "version"} | (set() if "createdAt" in story.expected else {"createdAt"})
    task = {name: value for name, value in task.items() if name not in own}
    for holder in (task, *task["attempts"]):
        holder["externalId"] = holder["externalId"] and "provider's"
    return task


def check_stories(server, seed):
    api, chance = server.new_org(), random.Random(seed)
    stories = [Story(chance, server.clock() - 3600 * SECOND) for _ in range(STORIES)]
    in_order = [report for number, story in enumerate(stories) for report in story.under(f"{number}/0")]
    shuffled = [{"id": "parent", "at": format_time(server.clock())}]
    for number, story in enumerate(stories):
        for copy in range(1, SHUFFLES + 1):
            reports = story.under(f"{number}/{copy}")
            shuffled += reports + chance.choices(reports, k=chance.randint(0, 4))
    chance.shuffle(shuffled)
    send(api, chance, in_order + shuffled)

    tasks, copies = tasks_of(api), defaultdict(list)
    for number, story in enumerate(stories):
        copies[number] = [comparable(tasks[f"{number}/{copy}"], story) for copy in range(SHUFFLES + 1)]
        task, *others = copies[number]
        assert others == [task] * SHUFFLES, (seed, story.reports)
        assert {name: task[name] for name in story.expected} == story.expected, (seed, story.reports)
        assert task["attempt"] == len(story.attempts)
        told = [
            {name: one[name] for name in ("agentId", "startedAt", "outcome", "errorCode")} for one in task["attempts"]
        ]
        assert told == story.attempts, (seed, story.reports)
        assert task["parent"] == ({"id": "parent"} if "parentId" in story.reports[0] else None)

    before = tasks_of(api)
    assert not any(result["changed"] or result["error"] for result in send(api, chance, shuffled + in_order))
    assert tasks_of(api) == before
    assert len(recount(api)) == len(before)


@pytest.mark.parametrize("seed", range(3))
def test_any_order_and_any_repeats_give_the_same_task(server, seed):
    check_stories(server, seed)
