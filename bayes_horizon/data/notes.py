"""What reading has to tell the user."""

from bayes_horizon.results import Note


class Notes(list[Note]):
    def add(self, code: str, message: str) -> None:
        self.append(Note(code=code, message=message))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
