"""What reading has to tell the user."""

from bayes_horizon.results import Note


class Notes(list[Note]):
    def add(self, code: str, message: str) -> None:
        self.append(Note(code=code, message=message))
