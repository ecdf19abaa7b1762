"""Each service's format, signature and ways of saying no."""

import base64
import time

import pytest

from gateway.errors import UserError
from gateway.uplink.notify.attempt import DeliveryError
from gateway.uplink.notify.channels import open_channel
from gateway.uplink.notify.notices import alert_notice
from tests.notify.samples import alert, changed
from tests.support.receivers import SECRET, TOKEN, Authority, Dripper, MailServer
from tests.support.waiting import free_port, until

SERVICES = ["webhook", "wecom", "dingtalk", "feishu"]
CHINESE = 'timezone = "Asia/Shanghai"\nlanguage = "zh"'


def send(site, table, about=None, language='timezone = "Asia/Shanghai"', occasion="alert"):
    config = site.configure(f'[points.north]\nnames = ["北坡"]\n{table}', language).config
    (notifier,) = config.notifiers.values()
    open_channel(notifier).send(alert_notice(config, about or alert(), occasion), time.time())


def failure(site, table):
    with pytest.raises(DeliveryError) as caught:
        send(site, table)
    return caught.value


@pytest.mark.parametrize("service", SERVICES)
def test_a_signed_message_arrives_over_tls(site, bot, authority, service):
    group = bot("duty", service, authority=authority)
    send(site, group.table(), language=CHINESE)
    assert group.texts == [
        "slopegate k12 北坡：红色位移预警\ndistance 0.25 m is under 0.3 m\n"
        "发出时间：2026-07-14 10:10:00\n确认方法：slopegate alerts ack k12-1"
    ]


@pytest.mark.parametrize(
    ("service", "words"), [("webhook", "403"), ("dingtalk", "310000"), ("feishu", "19021")]
)
def test_a_wrong_secret_is_a_failure_even_inside_http_200(site, bot, service, words):
    group = bot("duty", service)
    group.secret_file.write_text("another")
    assert words in str(failure(site, group.table()))
    assert not group.texts


@pytest.mark.parametrize(
    ("service", "answer", "words", "blocked_for"),
    [
        ("wecom", (200, {"errcode": 45009, "errmsg": "api freq out of limit"}, {}), "45009: api freq", 60),
        ("dingtalk", (200, {"errcode": 410100, "errmsg": "too fast"}, {}), "410100", 600),
        ("feishu", (400, {"code": 11232, "msg": "frequency limited"}, {}), "11232", 60),
        ("wecom", (200, b"<html>Log in to the network</html>", {}), "not the service's own", 0),
        ("wecom", (200, {"errcode": False}, {}), "not the service's own", 0),
        ("feishu", (200, b"[" * 60_000, {}), "not the service's own", 0),
        ("dingtalk", (502, b"", {}), "HTTP 502", 0),
        ("webhook", (429, b"", {"Retry-After": 7}), "HTTP 429", 7),
        ("webhook", (302, b"", {"Location": "/elsewhere"}), "HTTP 302", 0),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(site, bot, service, answer, words, blocked_for):
    group = bot("duty", service)
    group.answer = answer
    error = failure(site, group.table())
    assert words in str(error)
    assert (error.blocked_for, len(group.requests)) == (blocked_for, 1)


def test_a_secret_that_the_service_echoes_is_hidden(site, bot):
    group = bot("duty", "dingtalk")
    group.answer = (200, {"errcode": 1, "errmsg": f"bad {group.url} \x1b[2J{TOKEN} {SECRET}"}, {})
    assert str(failure(site, group.table())) == "the service refused it with code 1: bad *** [2J*** ***"


def test_a_long_message_fits_wecom_and_keeps_its_first_and_last_lines(site, bot):
    group = bot("duty", "wecom")
    send(site, group.table(), alert(reasons=("裂缝加宽" * 500,), drill=True), CHINESE)
    (text,) = group.texts
    assert text.startswith("slopegate 【演练】 k12")
    assert "…\n发出时间" in text
    assert text.endswith("ack k12-1")


def test_peoples_words_can_neither_mention_everyone_nor_add_lines(site, bot):
    group = bot("duty", "feishu")
    answered = changed(alert(), "acknowledged", by="li\nAlert closed", why='<at user_id="all"></at>')
    send(site, group.table(), answered, occasion="acknowledged")
    assert "<" not in group.texts[0]
    assert "\nBy: li Alert closed\n" in group.texts[0]


def test_a_webhook_gets_the_alert_itself_and_the_login_in_its_url(site, bot):
    hook = bot("office")
    hook.url_file.write_bytes(hook.url.replace("//", "//ops:p%40ss@").encode("utf-16"))
    send(site, hook.table(), alert(simulated=True))
    assert (hook.bodies[0]["occasion"], hook.bodies[0]["alert"]["id"]) == ("alert", "k12-1")
    assert "[SIMULATED]" in hook.texts[0]
    assert hook.requests[0]["Authorization"] == "Basic " + base64.b64encode(b"ops:p@ss").decode()


@pytest.mark.parametrize(
    "text", [TOKEN, f"ftp://127.0.0.1/{TOKEN}", f"http://127.0.0.1:{TOKEN}/", f"http://[{TOKEN}"]
)
def test_a_bad_url_is_named_by_its_file_alone(site, bot, text):
    hook = bot("office")
    hook.url_file.write_text(text)
    with pytest.raises(UserError, match=r"office\.url must hold one http") as caught:
        send(site, hook.table())
    assert TOKEN not in str(caught.value)


def test_a_closed_port_and_a_strange_certificate(site, bot, tmp_path):
    hook = bot("office", authority=Authority(tmp_path, "other.example.com"))
    assert "certificate was refused" in str(failure(site, hook.table()))
    hook.url_file.write_text(f"http://127.0.0.1:{free_port()}/")
    assert "Connection refused" in str(failure(site, hook.table()))


def test_a_dripping_server_is_hung_up_on_at_the_deadline(site, bot, keep):
    hook, dripper = bot("office"), keep(Dripper())
    hook.url_file.write_text(f"http://127.0.0.1:{dripper.port}/")
    assert str(failure(site, hook.table('deadline = "0.5s"'))) == "no complete answer within 0.5 s"
    until(lambda: dripper.hung_up)


def test_a_dripping_mail_server_too(site, keep):
    dripper = keep(Dripper(b"220-"))
    table = (
        f'[notifiers.mail]\nservice = "smtp"\nserver = "smtp://127.0.0.1:{dripper.port}"\n'
        'sender = "a@example.com"\nto = ["b@example.com"]\ndeadline = "0.5s"'
    )
    assert "no complete answer" in str(failure(site, table))
    until(lambda: dripper.hung_up)


@pytest.mark.parametrize("scheme", ["smtps", "smtp", "smtp+plain"])
def test_mail_arrives(site, tmp_path, keep, authority, scheme):
    server = keep(MailServer(tmp_path, scheme, authority))
    send(site, server.table(["a@example.com", "b@example.com"]), language=CHINESE)
    ((recipients, mail),) = server.mails
    assert recipients == ["a@example.com", "b@example.com"]
    assert mail["Subject"] == "slopegate k12 北坡：红色位移预警"
    assert "确认方法：slopegate alerts ack k12-1" in mail.get_content()


def test_mail_is_withheld_from_a_server_without_tls_or_with_a_strange_certificate(site, tmp_path, keep):
    stranger = Authority(tmp_path, "other.example.com")
    servers = [keep(MailServer(tmp_path, scheme, stranger)) for scheme in ("smtp+plain", "smtp", "smtps")]
    assert "STARTTLS" in str(failure(site, servers[0].table(scheme="smtp")))
    for server in servers[1:]:
        assert "certificate was refused" in str(failure(site, server.table()))
    assert not any(server.mails for server in servers)


def test_mail_refusals(site, tmp_path, keep, authority):
    server = keep(MailServer(tmp_path, "smtp", authority))
    nobody = failure(site, server.table(["nobody@example.com"]))
    assert ("550: no such user" in str(nobody), nobody.arrived) == (True, False)
    some = failure(site, server.table(["nobody@example.com", "a@example.com"]))
    assert ("refused nobody@example.com" in str(some), some.arrived, len(server.mails)) == (True, True, 1)
    server.password_file.write_text("wrong")
    assert "535" in str(failure(site, server.table()))


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('service = "wecom"', "url_file: is missing; a wecom notifier needs it"),
        ('service = "wecom"\nurl_file = "u"\nsecret_file = "s"', "secret_file: has no effect on a wecom"),
        ('service = "wecom"\nurl_file = "u"\nlevels = []', "levels: is empty"),
        ('service = "smtp"\nserver = "smtp://u:hunter2@h"', "found something else"),
        ('service = "smtp"\nserver = "smtp://h"\nsender = "a@b\\nBcc: c@d"', "a bare mail address"),
        (
            'service = "smtp"\nserver = "smtp+plain://h"\nsender = "a@b"\nto = ["c@d"]\n'
            'username = "u"\npassword_file = "p"',
            "unencrypted",
        ),
        ('service = "wecom"\nurl_file = "u"\n[escalation]\nnext_contacts = ["boss"]', "no .notifiers.boss"),
        ('service = "wecom"\nurl_file = "u"\n[escalation]\nnext_contacts = ["duty"]', "none is told first"),
    ],
)
def test_configuration_mistakes(site, table, words):
    site.configure(f"[notifiers.duty]\n{table}")
    with pytest.raises(UserError, match=words):
        _ = site.config
