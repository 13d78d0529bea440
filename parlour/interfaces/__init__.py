"""Thin views of the engine, in the forms that trainers expect."""
