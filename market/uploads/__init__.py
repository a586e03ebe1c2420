"""Price files that users upload: their preview, their corrections and their import."""
