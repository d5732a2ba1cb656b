"""Results in the forms that other tools read: databases, files of rows, ELN archives, and numbers in documents."""
