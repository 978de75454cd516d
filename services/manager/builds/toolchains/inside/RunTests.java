package homecrew;

import java.io.PrintStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;
import org.junit.platform.launcher.core.LauncherConfig;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/**
 * Runs test classes, and writes a line to the report as each case moves on.
 *
 * <p>The arguments are the report's path, then each class followed by its source file.
 */
public final class RunTests implements TestExecutionListener {
    private final PrintStream report;
    private final Map<String, String> files = new HashMap<>();
    private TestPlan plan;

    private RunTests(PrintStream report) {
        this.report = report;
    }

    public static void main(String[] args) throws Exception {
        RunTests listener = new RunTests(new PrintStream(args[0], "UTF-8"));
        // The project's own junit-platform.properties could switch tests off.
        var request = LauncherDiscoveryRequestBuilder.request().enableImplicitConfigurationParameters(false);
        for (int i = 1; i < args.length; i += 2) {
            listener.files.put(args[i], args[i + 1]);
            request.selectors(DiscoverySelectors.selectClass(args[i]));
        }
        var config = LauncherConfig.builder()
                .enableTestExecutionListenerAutoRegistration(false)
                .enablePostDiscoveryFilterAutoRegistration(false);
        System.setOut(new PrintStream(OutputStream.nullOutputStream()));
        LauncherFactory.create(config.build()).execute(request.build(), listener);
        listener.report.println("{\"id\": \"end\", \"status\": \"passed\"}");
        listener.report.flush();
        // A thread that the code left running would hold up an ordinary exit.
        Runtime.getRuntime().halt(0);
    }

    @Override
    public void testPlanExecutionStarted(TestPlan started) {
        plan = started;
        plan.getRoots().forEach(root -> writeCases(root, "planned", ""));
    }

    @Override
    public void executionStarted(TestIdentifier node) {
        if (node.isTest()) {
            write(node, "started", "");
        }
    }

    @Override
    public void executionSkipped(TestIdentifier node, String reason) {
        writeCases(node, "skipped", String.valueOf(reason));
    }

    @Override
    public void executionFinished(TestIdentifier node, TestExecutionResult result) {
        Throwable error = result.getThrowable().orElse(null);
        if (result.getStatus() == TestExecutionResult.Status.SUCCESSFUL) {
            if (node.isTest()) {
                write(node, "passed", "");
            }
        } else if (result.getStatus() == TestExecutionResult.Status.ABORTED && raisedByATest(error)) {
            writeCases(node, "skipped", String.valueOf(error.getMessage()));
        } else {
            write(node, "failed", describe(error));
        }
    }

    private void writeCases(TestIdentifier node, String status, String message) {
        // A parameterised test has no cases until it runs.
        if (node.isTest() || (status.equals("skipped") && plan.getChildren(node).isEmpty())) {
            write(node, status, message);
        }
        plan.getChildren(node).forEach(child -> writeCases(child, status, message));
    }

    private void write(TestIdentifier node, String status, String message) {
        String name = node.getLegacyReportingName().replaceFirst("\\(.*?\\)", "");
        report.printf(
                "{\"id\": %s, \"name\": %s, \"file\": %s, \"status\": %s, \"message\": %s}%n",
                json(node.getUniqueId()), json(name), json(fileOf(node)), json(status), json(message));
        report.flush();
    }

    private String fileOf(TestIdentifier node) {
        Object source = node.getSource().orElse(null);
        String owner = source instanceof MethodSource ? ((MethodSource) source).getClassName()
                : source instanceof ClassSource ? ((ClassSource) source).getClassName() : "";
        return files.containsKey(owner) ? files.get(owner) : plan.getParent(node).map(this::fileOf).orElse("");
    }

    /** Only a test may skip itself. */
    private boolean raisedByATest(Throwable error) {
        return error != null && ownFrames(error).stream().allMatch(f -> files.containsKey(f.getClassName()));
    }

    private static List<StackTraceElement> ownFrames(Throwable error) {
        List<StackTraceElement> own = new ArrayList<>();
        for (StackTraceElement frame : error.getStackTrace()) {
            if (!frame.getClassName().matches("(java|jdk|sun|org\\.junit|org\\.opentest4j)\\..*|homecrew\\.RunTests")) {
                own.add(frame);
            }
        }
        return own;
    }

    private static String describe(Throwable error) {
        Set<String> lines = new LinkedHashSet<>();
        for (int depth = 0; error != null && depth < 3; error = error.getCause(), depth++) {
            String message = error.getMessage() == null ? "" : ": " + error.getMessage();
            lines.add((depth == 0 ? "" : "Caused by ") + error.getClass().getSimpleName() + message);
            ownFrames(error).stream().distinct().limit(3).forEach(frame -> lines.add("  at " + frame));
        }
        return String.join("\n", lines);
    }

    private static String json(String text) {
        StringBuilder out = new StringBuilder("\"");
        for (char c : text.toCharArray()) {
            out.append(c < ' ' || c == '"' || c == '\\' ? String.format("\\u%04x", (int) c) : String.valueOf(c));
        }
        return out.append('"').toString();
    }
}
