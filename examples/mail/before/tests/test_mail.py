from mail.client import compose, send


def test_compose_names_the_recipient():
    assert compose("team@example.org", "hello").startswith("To: team@example.org")


def test_compose_keeps_the_text():
    assert compose("team@example.org", "hello").endswith("\n\nhello")


def test_send():
    assert send("team@example.org", "hello").startswith("queued")
