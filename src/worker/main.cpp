#include "compiler/workers/compile_service.hpp"
#include "compiler/workers/protocol.hpp"

int main(int argc, char** argv) { kiln::ServeRequests(argc, argv, kiln::AnswerCompileRequest); }
