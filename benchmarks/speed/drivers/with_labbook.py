from jobs import NOTE, mean_seconds, rows_of, serve

import labbook

RULES = {"key": "run,task", "outcome": "passed"}


def notes(*span):
    book = labbook.open()
    seconds = mean_seconds(lambda number: book.new_entry(f"Note {number}", body=NOTE), *span)
    return seconds, len(book.entries(kind="note"))


def add_run(number, book=None):
    (book or labbook.open()).record(rows_of(number), "runs", title=f"Run {number}", **RULES)


def runs(*span):
    book = labbook.open()
    return mean_seconds(lambda number: add_run(number, book), *span), book.table("runs").counts.valid


def launched_runs(*span):
    book = labbook.open()

    def one(number):
        with book.run("runs", title=f"Run {number}", **RULES) as run:
            for row in rows_of(number):
                run.log(row)

    return mean_seconds(one, *span), book.table("runs").counts.valid


serve(globals())
