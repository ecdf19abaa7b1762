"""The usual site of the daemon's tests: one ranger on one point, and perhaps a broker."""

from tests.support.waiting import until


def one_ranger(site, wire, broker=None, *, interval="0s", point="", more="", mqtt=""):
    link = f'[mqtt]\nurl = "{broker.url}"\n{mqtt}' if broker else ""
    return site.configure(f"""
{link}
[archive]
interval = "{interval}"
[points.north]
names = ["北坡"]
confirm = "0.2s"
{point}
[boards.ranger]
port = "{wire.link}"
protocol = "ranger-console"
point = "north"
{more}
""")


def settle(site, wire, metres=1.23):
    """Measure steadily until the point is normal."""
    wire.measure(metres)
    return site.wait_for_point("north", level="normal", data="ok")


def health(site, part):
    return site.call("status")["health"][part]


def wait_for_health(site, part, test):
    return until(
        lambda: test(found := health(site, part)) and found, lambda: f"{health(site, part)}\n{site.log()}"
    )


def wait_for_samples(site, more):
    target = health(site, "boards")["ranger"]["samples"] + more
    wait_for_health(site, "boards", lambda boards: boards["ranger"]["samples"] >= target)


def wait_for_alert(site, **fields):
    def found():
        return next((each for each in site.call("open_alerts") if fields.items() <= each.items()), None)

    return until(found, lambda: f"an alert with {fields}: {site.call('open_alerts')}\n{site.log()}")
