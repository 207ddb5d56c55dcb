"""A registered service, offered to other machines as a CorTeX worker over Gearman or HTTP."""
