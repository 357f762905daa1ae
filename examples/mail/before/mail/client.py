from mail.server import deliver


def compose(to: str, text: str) -> str:
    return f"To: {to}\n\n{text}"


def send(to: str, text: str) -> str:
    return deliver(compose(to, text))
