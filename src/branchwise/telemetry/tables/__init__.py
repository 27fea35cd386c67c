"""Reads tables (CSV, workbooks, Parquet, JSON records) that hold metrics, logs or changes."""
