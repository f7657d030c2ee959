"""A test guard that does what its job's name says."""

import random
import time
from datetime import UTC, datetime

import phasegate as pg


class Ordinary(pg.Guard[pg.Unread, pg.Unread, pg.NoSettings]):
    manifest = pg.Manifest(name="ordinary", version="0.1.0")

    def reject_job(self, cx: pg.Context, job: pg.Resource) -> str | None:
        return "never" if job.name == "reject" else None

    def can_downstream_phase(self, cx: pg.Context, job: pg.Resource) -> pg.Passage:
        match job.name:
            case "clock":
                time.sleep(3600)
                return pg.Closed(datetime.now(UTC).isoformat())
            case "print":
                print("hello é")
            case "random":
                print("drew", random.random())
            case "fetch":
                reply = cx.fetch("shop", "stock")
                return pg.Closed(f"{reply.status} {reply.body}" if isinstance(reply, pg.Answered) else str(reply))
            case "crash":
                return pg.Closed(job.metadata.labels["missing"])  # This line crashes.
        return pg.Open()
