"""All that talks to Hugging Face."""
