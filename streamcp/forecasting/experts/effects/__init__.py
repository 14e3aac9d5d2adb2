"""What known features and holidays do to the labels. The filters see what those effects leave."""
