"""The words of the warnings about how files were read. Each function gives a finding and advice."""


def text(text: str) -> tuple[str, str]:
    return text, ""
