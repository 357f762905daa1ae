"""What is particular to each runner's ids, selectors and dependencies."""

import json
import textwrap

from toolchains import CARGO, CMAKE, each, files_of, reason, start, verdicts


def chosen(project, *words, **options):
    return set(project.sweep(*words, runs=1, **options).rows)


GTESTS = """
    #include <gtest/gtest.h>
    #include <fstream>
    TEST(Plain, Reads) { EXPECT_TRUE(std::ifstream("made.txt")); EXPECT_STREQ(getenv("M"), "a:b"); }
    TEST(Plain, Writes) { EXPECT_FALSE(std::ifstream("left")); std::ofstream("left") << 1; }
    TEST(Plain, %s) {}
    struct Each : testing::TestWithParam<int> {};
    TEST_P(Each, IsOdd) { EXPECT_EQ(GetParam() %% 2, 1); }
    INSTANTIATE_TEST_SUITE_P(Small, Each, testing::Values(1, 2));
    struct Unready : testing::Test { static void SetUpTestSuite() { FAIL() << "no set-up"; } };
    TEST_F(Unready, Runs) {}
"""


@each("gtest")
def test_gtest_through_ctest_and_presets(project, runner):
    presets = {"version": 3, "configurePresets": [
        {"name": "mine", "generator": "Unix Makefiles", "cacheVariables": {"MODE": "on"}}]}
    project.history({
        "CMakePresets.json": json.dumps(presets), "it_test.cc": GTESTS % "Off",
        "CMakeLists.txt": textwrap.dedent(CMAKE) + textwrap.dedent("""
            file(WRITE ${CMAKE_BINARY_DIR}/made.txt "")
            include(GoogleTest)
            if(MODE)
              gtest_discover_tests(it DISCOVERY_TIMEOUT 60 PROPERTIES ENVIRONMENT M=a
                                   ENVIRONMENT_MODIFICATION M=path_list_append:b)
            endif()
            add_test(NAME other COMMAND false)""")},
        {"it_test.cc": GTESTS % "DISABLED_Off"})
    report = project.sweep(env={"GTEST_FILTER": "None", "GTEST_REPEAT": "0"})
    assert verdicts(report, "it::") == {
        "Plain.Reads": "ok", "Plain.Writes": "ok", "Plain.Off": "silenced",
        "Small/Each.IsOdd/0": "ok", "Small/Each.IsOdd/1": "inherited", "Unready.Runs": "inherited"}
    assert chosen(project, "Plain.*:*/0-*.Off:*.Writes") == {
        "it::Plain.Reads", "it::Small/Each.IsOdd/0"}
    assert chosen(project, "it::Small/Each.IsOdd/1") == {"it::Small/Each.IsOdd/1"}
    assert chosen(project, "it_test.cc", "-k", "*.Reads") == {"it::Plain.Reads"}
    assert chosen(project, "--binaries", "build/i*", "*.Reads") == {"it::Plain.Reads"}
    assert "no test matches Plain.Red" in project.refusal("sweep", "Plain.Red")


@each("gtest")
def test_gtest_binaries_of_any_build(project, runner):
    project.history({"it_test.cc": files_of("gtest", {"a": "pass"})["it_test.cc"]},
                    {"it_test.cc": "#include <gtest/gtest.h>\nint early = (abort(), 1);"})
    report = project.sweep("--runner", "gtest", "--binaries", "out/*", "--build",
                           "mkdir out; c++ it_test.cc -o out/it -lgtest_main -lgtest; cp out/it no")
    assert list(report.rows) == ["out/it::It.a"] and report.passes == (2, 0)


GO_TESTS = """
    package a
    import ("fmt"; "os"; "testing"; "time")
    func TestTable(t *testing.T) {
        %s
        for _, name := range []string{"a+b (c)", "a", "ab", "x/y", "a"} {
            t.Run(name, func(t *testing.T) { if name == "ab" { t.Fail() } })
        }
    }
    func TestSteps(t *testing.T) {
        n := 0
        t.Run("first", func(t *testing.T) { n++ })
        t.Run("second", func(t *testing.T) { if n == 0 { t.Fail() } })
        t.Run(fmt.Sprint(time.Now().UnixNano()), func(t *testing.T) {})
        if _, err := os.Stat("testdata/file"); err != nil { t.Fatal(err) }
    }
    func Example() {
        fmt.Println(1)
        // Output: 1
    }
    func Example_unchecked() {}
    func BenchmarkIt(b *testing.B) {}
"""


@each("go")
def test_go_subtests_and_selectors(project, runner):
    project.history({"go.mod": "module example.org/it\ngo 1.18", "a/a_test.go": GO_TESTS % "",
                     "a/testdata/file": "", "cmd/main.go": "package main\nfunc main() {}",
                     "a/b/b_test.go": files_of("go", {"b": "pass"})["it_test.go"]})
    table = {f"TestTable/{name}": "ok" for name in ("a+b_(c)", "a", "x/y", "a#01")}
    assert verdicts(project.sweep("./a"), "a::") == {
        "TestTable": "inherited", **table, "TestTable/ab": "inherited",
        "TestSteps": "ok", "TestSteps/first": "ok", "Example": "ok"}
    assert chosen(project, "Table/^a$") == {"a::TestTable/a"}
    assert chosen(project, "./...", "-k", "_b|Example") == {"a/b::Test_b", "a::Example"}
    assert chosen(project, "example.org/it/a/b") == chosen(project, ".", cwd="a/b") == {
        "a/b::Test_b"}

    project.write({"a/a_test.go": GO_TESTS % "t.Skip()"})
    assert project.sweep("a::TestTable/a").row["verdict"] == "silenced"
    project.write({"a/a_test.go": GO_TESTS % "", "a/a.go": "package a\nfunc init() { panic(7) }"})
    assert project.sweep("a::TestTable/a").passes == (2, 0)


@each("go")
def test_go_workspace(project, runner):
    project.history({**files_of("go", {"a": "pass"}), "go.work": "go 1.18\nuse .\nuse ./sub",
                     "sub/go.mod": "module example.org/sub\ngo 1.18",
                     "sub/it_test.go": files_of("go", {"b": "pass"})["it_test.go"]})
    assert chosen(project) == {".::Test_a", "sub::Test_b"}


@each("cargo")
def test_cargo_workspace(project, runner, tmp_path):
    lib = """
        pub const N: u32 = %d;
        #[cfg(test)] mod tests {
            #[test] fn one() { assert_eq!(super::N, 1) }
            #[test] fn one_more() { std::fs::read("Cargo.toml").unwrap(); }
            #[test] #[should_panic] fn panics() { panic!() }
        }"""
    project.history({
        "Cargo.toml": '[workspace]\nmembers = ["it"]', "it/src/lib.rs": lib % 1,
        "it/Cargo.toml": CARGO + '[[test]]\nname = "own"\nharness = false',
        "it/tests/own.rs": "fn main() { assert_eq!(it::N, 1) }"}, {"it/src/lib.rs": lib % 2})
    project.env["CARGO_TARGET_DIR"] = str(tmp_path / "shared")
    report = project.sweep(runs=5)
    assert verdicts(report, "it/") == {
        "src/lib.rs::tests::one": "broken", "src/lib.rs::tests::one_more": "ok",
        "src/lib.rs::tests::panics": "ok", "tests/own.rs": "broken"}
    assert len(report.rows["it/src/lib.rs::tests::one"]["head"]["failure_kinds"]) == 1
    assert chosen(project, "tests::one") == {
        "it/src/lib.rs::tests::one", "it/src/lib.rs::tests::one_more"}
    assert chosen(project, "it/src/lib.rs::tests::one") == {"it/src/lib.rs::tests::one"}
    assert not (tmp_path / "shared").exists()


def script(runner, text):
    imports = 'import { describe, expect, test } from "vitest";\n' * (runner == "vitest")
    return imports + textwrap.dedent(text)


@each("jest", "vitest")
def test_node_ids_and_files_that_do_not_load(project, runner):
    tests = script(runner, """
        describe("a (b)", () => {
          test.each([1, 2])("is %i?", (n) => expect(n).toBe(1));
          test(`at ${Date.now()}`, () => {});
          test(":\\0\\ud800", () => {});
        });""")
    other = script(runner, 'test("x", () => {});')
    start(project, runner, {**files_of(runner, {}), "it.test.js": tests, "b.test.js": other},
          {"b.test.js": other + "(("})
    report = project.sweep(runs=1)
    assert {name: (row["base"]["passes"], row["head"]["passes"])
            for name, row in report.rows.items()} == {
        "it.test.js::a (b)::is 1?": (1, 1), "it.test.js::a (b)::is 2?": (0, 0),
        "it.test.js::a (b):::\0\ufffd": (1, 1), "it.test.js": (0, 0), "b.test.js::x": (1, 0)}
    assert "exit status" not in reason(report.rows["b.test.js::x"])
    assert chosen(project, "it.te", "-k", "is 1") == {"it.test.js::a (b)::is 1?", "it.test.js"}


@each("jest", "vitest")
def test_workspace_links_lead_to_the_arms_own_tree(project, runner):
    start(project, runner, {
        **files_of(runner, {}), "packages/lib/index.js": "exports.n = 1;",
        "packages/lib/package.json": '{"name": "@our/lib"}',
        "it.test.js": script(runner, 'test("n", () => expect(require("@our/lib").n).toBe(1));')},
        {"packages/lib/index.js": "exports.n = 2;"})
    modules = project.root / "node_modules"
    (modules / "@our").mkdir()
    (modules / "@our/lib").symlink_to("../../packages/lib")
    before = sorted(modules.iterdir())
    assert project.sweep(runs=1).passes == (1, 0)
    assert sorted(modules.iterdir()) == before


@each("jest")
def test_a_package_of_a_workspace_keeps_its_settings(project, runner):
    start(project, runner, {
        ".gitignore": "node_modules", "a.test.js": 'test("a", () => {});',
        "package.json": '{"devDependencies": {"jest": "*"}}',
        "ui/package.json": '{"scripts": {"test": "jest"}, "jest": {"globals": {"N": 1}}}',
        "ui/b.test.js": 'test("b", () => expect(N).toBe(1));'})
    assert project.sweep(runs=1).verdicts == {"a": "ok", "b": "ok"}


@each("jest")
def test_a_package_that_imports_the_project(project, runner):
    project.history({".gitignore": "node_modules", "package.json": "{}",
                     "lib/index.js": "exports.n = 0;"}, {"lib/index.js": "exports.n = 1;"})
    project.write({"node_modules/plugin/package.json": '{"peerDependencies": {"lib": "*"}}',
                   "node_modules/plugin/index.js": 'process.exit(require("lib").n);'})
    (project.root / "node_modules/lib").symlink_to("../lib")
    assert project.sweep("--", "node", "-e", "require('plugin')").passes == (2, 0)
