"""What a metric measures, and the formats that only metrics come in."""
