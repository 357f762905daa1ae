import time

from mail.server import deliver


def compose(to: str, text: str) -> str:
    return f"To: {to}\n\n{text}"


def send(to: str, text: str) -> str:
    while True:
        try:
            return deliver(compose(to, text))
        except ConnectionError:
            time.sleep(0.05)
