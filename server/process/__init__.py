"""Running the application on uvicorn. No other package imports it."""
