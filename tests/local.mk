# Each test program is the one file of its name.
AM_DEFAULT_SOURCE_EXT = .c
LDADD += $(CHECK_LIBS)
AM_CPPFLAGS += $(CHECK_CFLAGS)
EXTRA_DIST += tests

check_PROGRAMS =
TESTS = $(check_PROGRAMS)

if HAVE_CHECK
check_PROGRAMS += \
	tests/unit/test_archive \
	tests/unit/test_azure \
	tests/unit/test_base \
	tests/unit/test_compression \
	tests/unit/test_dial \
	tests/unit/test_http \
	tests/unit/test_json \
	tests/unit/test_log \
	tests/unit/test_number \
	tests/unit/test_reader \
	tests/unit/test_roster \
	tests/unit/test_stomp_frame
if HAVE_GRPC
check_PROGRAMS += tests/unit/test_grpc
endif
if HAVE_RDKAFKA
check_PROGRAMS += tests/unit/test_kafka_login
endif
endif

# libFuzzer targets, built by scripts/fuzz.
FUZZERS = \
	tests/fuzz/amqp_sections \
	tests/fuzz/avro_container \
	tests/fuzz/avro_schema \
	tests/fuzz/azure_string \
	tests/fuzz/blob_listing \
	tests/fuzz/checkpoint \
	tests/fuzz/google_file \
	tests/fuzz/json \
	tests/fuzz/paths \
	tests/fuzz/reader \
	tests/fuzz/stomp \
	tests/fuzz/unwrap \
	tests/fuzz/url \
	tests/fuzz/where
if HAVE_GRPC
FUZZERS += tests/fuzz/grpc
endif

EXTRA_PROGRAMS = $(FUZZERS)
CLEANFILES += $(FUZZERS)

.PHONY: fuzzers
fuzzers: libbrokercat.a
	$(MAKE) $(AM_MAKEFLAGS) LDFLAGS='$(LDFLAGS) -fsanitize=fuzzer' $(FUZZERS)
