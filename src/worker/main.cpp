#include "compiler/workers/compile_service.hpp"
#include "compiler/workers/protocol.hpp"

int main(int argc, char** argv) {
  kiln::ServeRequests(argc, argv, [](std::string_view message) {
    return kiln::AnswerCompileRequest(message, kiln::CompileHere, kiln::IdentifyHere);
  });
}
