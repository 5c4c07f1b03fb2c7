// More variables than the library would search, which a linker puts before Go's.
long much_data[1 << 20] = {1};
