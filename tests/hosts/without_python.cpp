// A program that uses the operators of pytorch_library.cpp, and has no Python in it.
extern "C" int call_from_cpp();

int main() { return call_from_cpp() == 1 ? 0 : 1; }
