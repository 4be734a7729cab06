"""The method. It takes arrays, returns frozen results, opens no file and draws nothing."""
