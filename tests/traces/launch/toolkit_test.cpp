// Options for ptxas, what the compile cache notices, and kernels with unusual names.
#include <elf.h>

#include <fstream>
#include <set>

#include "tests/traces/launch/fixture.hpp"
#include "traces/support/format.hpp"
#include "traces/toolkit/flags.hpp"
#include "traces/toolkit/process.hpp"

namespace warpcast::testing {
namespace {

using ::testing::HasSubstr;

constexpr const char* every_access = R"(.version 8.0
.target sm_80
.address_size 64
.entry k(.param .u64 p) {
  .reg .b64 a, g; .reg .b32 r<10>;  // ld.global in a comment
  ld.param.u64 g, [p]; cvta.to.global.u64 a, g; ld.global.u64 g, [a + 4096];
  ld.global.nc.u32 r0, [a + 256]; ld.global.ca.u32 r1, [a + 512]; ld.volatile.global.u32 r2, [a + 768];
here:ld.u32 r3, [g]; ld.global.L1::evict_last.u32 r4, [a + 1024]; ld.relaxed.cta.global.u32 r5, [a + 1280];
  ld.global.L2::128B.u32 r6, [a + 1536]; ld.weak.global .u32 r7, [a + 1792]; ld.shared::cta.u32 r8, [r0];
  st.global.u32 [a + 8], r1; st.global.wb.u32 [a + 32], r2; st.u32 [g + 64], r3; st.volatile.global.u32 [a + 96], r4;
  st.global.L1::evict_last.u32 [a + 128], r5; st.shared.v4.u32 [r0], {r6, r7, r8, r8};
  ret;
})";

class Ptxas : public Toolkit {
 protected:
  // Only the code of a cubin can be compared: its notes repeat the options.
  std::string code_of(const std::string& ptx, std::vector<std::string> options = {}) const {
    const std::string input = folder.write("k.ptx", ptx).string(), cubin = input + ".cubin";
    options.insert(options.end(), {"-arch=sm_80", "-o", cubin, input});
    const toolkit::Outcome outcome = toolkit::run_program(toolkit::find_tool("ptxas")->path, options, folder.path());
    EXPECT_TRUE(outcome.succeeded) << outcome.output;
    std::ifstream file(cubin, std::ios::binary);
    const std::string bytes(std::istreambuf_iterator<char>(file), {});
    Elf64_Ehdr header;
    std::memcpy(&header, bytes.data(), sizeof header);
    for (unsigned n = 0; n < header.e_shnum; ++n) {
      Elf64_Shdr section;
      std::memcpy(&section, &bytes.at(header.e_shoff + n * sizeof section), sizeof section);
      if ((section.sh_flags & SHF_EXECINSTR) != 0) return bytes.substr(section.sh_offset, section.sh_size);
    }
    return "";
  }

  std::string loaded_text(const std::string& ptx, std::vector<std::string> flags) const {
    const InputOptions options{.nvcc_flags = std::move(flags), .grid = "1", .block = "32", .arguments = {"u32[2048]"}};
    return launch_of(*Input::from_file(folder.write("user.ptx", ptx)).load(options).work).module->text;
  }
};

TEST_F(Ptxas, CacheOptionsGiveTheCodeThatPtxasMakesUnderThem) {
  const std::string plain = code_of(every_access);
  for (const std::string option : {"-dlcm=cg", "-dlcm=ca", "-dlcm=cs", "-dlcm=cv", "-dlcm=lu", "-flcm=cg", "-dscm=wt",
                                   "--def-store-cache=cg", "-fscm=cs"}) {
    const std::string wanted = code_of(every_access, {option});
    EXPECT_TRUE(wanted != plain) << option;
    EXPECT_TRUE(code_of(loaded_text(every_access, {"-Xptxas", "-v," + option})) == wanted) << option;
  }
}

TEST_F(Ptxas, ALimitOnRegistersGivesTheCodeThatPtxasMakesUnderIt) {
  std::string body = "{ .reg .b64 a; .reg .b32 r<64>; ld.param.u64 a, [p];\n";
  for (int n = 0; n < 64; ++n) body += text_of("ld.volatile.global.u32 r{}, [a + {}];\n", n, 4 * n);
  for (int n = 0; n < 64; ++n) body += text_of("st.volatile.global.u32 [a], r{};\n", n);
  for (const char* bounds : {"", ".maxntid 32", ".reqntid 32", ".maxnreg 48"}) {
    const std::string ptx =
        text_of(".version 8.0\n.target sm_80\n.address_size 64\n.entry k(.param .u64 p) {} {}}}", bounds, body);
    EXPECT_TRUE(code_of(loaded_text(ptx, {"-maxrregcount", "32"})) == code_of(ptx, {"-maxrregcount=32"})) << bounds;
  }
}

TEST(PtxasOptions, AreAppliedInEverySpellingOrRefusedByName) {
  const toolkit::Flags flags =
      toolkit::read_flags({"--ptxas-options=-O3,--maxrregcount=40", "-Xptxas -dlcm", "-Xptxas=cg", "-O2"}, {});
  EXPECT_EQ(flags.ptxas.most_registers, 40U);
  EXPECT_EQ(flags.ptxas.loads.name, "cg");
  EXPECT_EQ(flags.for_nvcc, std::vector<std::string>{"-O2"});
  for (const std::string option : {"-O1", "--register-usage-level=8", "--fmad=false"})
    EXPECT_THAT(refusal([&] { return toolkit::read_flags({"-Xptxas=" + option}, {}); }), HasSubstr(option));
  EXPECT_THAT(refusal([] { return toolkit::read_flags({"-Xptxas=-dlcm=wt"}, {}); }), HasSubstr("cannot be 'wt'"));
  EXPECT_THAT(refusal([] { return Input::from_text("load a[0]").cases({.nvcc_flags = {"-Xptxas=-dlcm=cg"}}); }),
              HasSubstr("only to CUDA source and PTX"));
}

class CompileCache : public Toolkit {
 protected:
  std::string compiled() const {
    const InputOptions options{
        .include_dirs = {folder.path() / "first", folder.path() / "second"}, .grid = "1", .block = "1"};
    return launch_of(*Input::from_file(folder.path() / "k.cu").load(options, "9.0").work).module->text;
  }

  void write_source(const std::string& heading) const {
    folder.write("k.cu", heading + "\n__device__ int n; __global__ void k() { n = VALUE; }");
  }
};

TEST_F(CompileCache, NoticesANewHeaderThatShadowsAnOldOne) {
  for (const char* name : {"first", "second/lib/inner"}) std::filesystem::create_directories(folder.path() / name);
  write_source("#include <lib/outer.h>");
  folder.write("second/lib/outer.h", "#include \"value.h\"");
  folder.write("second/value.h", "#define VALUE 11111");
  EXPECT_THAT(compiled(), HasSubstr("11111"));
  folder.write("first/value.h", "#define VALUE 22222");
  EXPECT_THAT(compiled(), HasSubstr("22222"));
  folder.write("second/lib/value.h",
               "#if __has_include(<more.h>)\n#define VALUE 44444\n#else\n#define VALUE 33333\n#endif");
  EXPECT_THAT(compiled(), HasSubstr("33333"));
  folder.write("first/more.h", "");
  EXPECT_THAT(compiled(), HasSubstr("44444"));
}

TEST_F(CompileCache, NoticesAnotherHostCompiler) {
  write_source("#ifndef VALUE\n#define VALUE 11111\n#endif");
  EXPECT_THAT(compiled(), HasSubstr("11111"));
  const std::string path = toolkit::environment("PATH");
  const auto wrapper = folder.write("gcc", text_of("#!/bin/sh\nPATH='{}' exec gcc -DVALUE=22222 \"$@\"\n", path));
  std::filesystem::permissions(wrapper, std::filesystem::perms::owner_all);
  const ScopedVariable other("PATH", folder.path().string() + ":" + path);
  EXPECT_THAT(compiled(), HasSubstr("22222"));
}

TEST_F(Toolkit, KernelsOverLambdasAndLocalTypesLoadByTheNamesThatInitWrites) {
  const auto source = folder.write("k.cu", R"(template <class F> __global__ void each(F f) { f(threadIdx.x); }
namespace { struct Hidden { __device__ void operator()(int) const {} }; }
void host(float* a) {
  each<<<1, 1>>>([=] __device__(int i) { a[i] = 1; });
  each<<<1, 1>>>([=] __device__(int i) { a[i] = 2; });
  each<<<1, 1>>>(Hidden());
})");
  const std::string starter = Input::from_file(source).launch_template({.nvcc_flags = {"--extended-lambda"}});
  EXPECT_THAT(starter, HasSubstr("{lambda(int)#2}"));
  std::set<std::string> kernels;
  for (const InputCase& one : launch_file(starter).cases()) kernels.insert(launch_of(*one.load("9.0").work).kernel);
  EXPECT_EQ(kernels.size(), 3U);
}

}  // namespace
}  // namespace warpcast::testing
