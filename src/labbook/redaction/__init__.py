"""Works out what to put in place of objects that hold something which must go. Nothing here signs or deletes."""
