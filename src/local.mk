# One line a module, by folder, from the bottom layer to the top.

libbrokercat_a_SOURCES += \
	src/deferred/curl.h \
	src/deferred/function.c src/deferred/function.h \
	src/deferred/openssl.h \
	src/deferred/proton.h \
	src/deferred/rdkafka.h \
	src/deferred/snappy.h

libbrokercat_a_SOURCES += \
	src/base/archive.c src/base/archive.h \
	src/base/arena.c src/base/arena.h \
	src/base/base64.c src/base/base64.h \
	src/base/bookmark.c src/base/bookmark.h \
	src/base/buffer.c src/base/buffer.h \
	src/base/bytes.c src/base/bytes.h \
	src/base/child.c src/base/child.h \
	src/base/clock.c src/base/clock.h \
	src/base/error.c src/base/error.h \
	src/base/fifo.h \
	src/base/io.c src/base/io.h \
	src/base/memory.c src/base/memory.h \
	src/base/message.c src/base/message.h \
	src/base/notes.c src/base/notes.h \
	src/base/outcome.h \
	src/base/roster.c src/base/roster.h \
	src/base/slots.c src/base/slots.h \
	src/base/table.c src/base/table.h \
	src/base/varint.h \
	src/base/wait.c src/base/wait.h \
	src/base/window.c src/base/window.h

libbrokercat_a_SOURCES += \
	src/json/index.c src/json/index.h \
	src/json/lines.c src/json/lines.h \
	src/json/number.c src/json/number.h \
	src/json/repertoire.c src/json/repertoire.h \
	src/json/scan.c src/json/scan.h \
	src/json/select.c src/json/select.h \
	src/json/shape.c src/json/shape.h \
	src/json/simd/avx2.c \
	src/json/simd/avx512.c \
	src/json/simd/grammar.h \
	src/json/simd/kernel.h \
	src/json/simd/loops.h \
	src/json/simd/mask.h \
	src/json/simd/match.h \
	src/json/simd/plain.h \
	src/json/simd/portable.c \
	src/json/simd/run.h \
	src/json/simd/skeleton.h \
	src/json/simd/strings.h \
	src/json/simd/text.h \
	src/json/simd/x86.h \
	src/json/skeleton.c src/json/skeleton.h \
	src/json/token.c src/json/token.h \
	src/json/utf8.c src/json/utf8.h \
	src/json/value.c src/json/value.h \
	src/json/writer.c src/json/writer.h

libbrokercat_a_SOURCES += \
	src/net/dial.c src/net/dial.h \
	src/net/http.c src/net/http.h \
	src/net/stream.c src/net/stream.h \
	src/net/tls.c src/net/tls.h \
	src/net/url.c src/net/url.h

if HAVE_GRPC
libbrokercat_a_SOURCES += \
	src/net/grpc/channel.c src/net/grpc/channel.h \
	src/net/grpc/connection.c src/net/grpc/connection.h \
	src/net/grpc/frame.c src/net/grpc/frame.h \
	src/net/grpc/status.c src/net/grpc/status.h \
	src/net/grpc/wire.h
endif

libbrokercat_a_SOURCES += \
	src/auth/azure.c src/auth/azure.h \
	src/auth/azure_string.c src/auth/azure_string.h \
	src/auth/entra.c src/auth/entra.h \
	src/auth/google.c src/auth/google.h \
	src/auth/google_file.c src/auth/google_file.h \
	src/auth/sas.c src/auth/sas.h \
	src/auth/secret.c src/auth/secret.h \
	src/auth/token.c src/auth/token.h

libbrokercat_a_SOURCES += \
	src/decode/azure.c src/decode/azure.h \
	src/decode/azure_headers.c src/decode/azure_headers.h \
	src/decode/azure_property.h \
	src/decode/charset.c src/decode/charset.h \
	src/decode/compression.c src/decode/compression.h \
	src/decode/inflater.c src/decode/inflater.h \
	src/decode/layer.h \
	src/decode/unwrap.c src/decode/unwrap.h \
	src/decode/unwrap_avro.c \
	src/decode/unwrap_json.c \
	src/decode/unwrap_table.c

libbrokercat_a_SOURCES += \
	src/decode/avro/catalog.c src/decode/avro/catalog.h \
	src/decode/avro/confluent.c src/decode/avro/confluent.h \
	src/decode/avro/container.c src/decode/avro/container.h \
	src/decode/avro/datum.c src/decode/avro/datum.h \
	src/decode/avro/envelope.c src/decode/avro/envelope.h \
	src/decode/avro/fingerprint.c src/decode/avro/fingerprint.h \
	src/decode/avro/lenient.c src/decode/avro/lenient.h \
	src/decode/avro/scalar.c src/decode/avro/scalar.h \
	src/decode/avro/schema.c src/decode/avro/schema.h \
	src/decode/avro/wire.c src/decode/avro/wire.h

libbrokercat_a_SOURCES += \
	src/query/cost.c src/query/cost.h \
	src/query/count.c src/query/count.h \
	src/query/dialect.c src/query/dialect.h \
	src/query/fields.c src/query/fields.h \
	src/query/filter.c src/query/filter.h \
	src/query/meta.c src/query/meta.h \
	src/query/numeral.c src/query/numeral.h \
	src/query/path.c src/query/path.h \
	src/query/pattern.c src/query/pattern.h \
	src/query/survey.c src/query/survey.h \
	src/query/where.c src/query/where.h

libbrokercat_a_SOURCES += \
	src/format/bars.c src/format/bars.h \
	src/format/cell.c src/format/cell.h \
	src/format/chart.c src/format/chart.h \
	src/format/delimited.c src/format/delimited.h \
	src/format/format.c src/format/format.h \
	src/format/grid.c src/format/grid.h \
	src/format/terminal.c src/format/terminal.h \
	src/format/totals.c src/format/totals.h \
	src/format/view.h

libbrokercat_a_SOURCES += \
	src/source/feed.c src/source/feed.h \
	src/source/heap.h \
	src/source/outlet.h \
	src/source/queue.c src/source/queue.h \
	src/source/recall.c src/source/recall.h \
	src/source/registry.c src/source/registry.h \
	src/source/retry.c src/source/retry.h \
	src/source/rules.c src/source/rules.h \
	src/source/settings.c src/source/settings.h \
	src/source/source.h \
	src/source/status.c \
	src/source/tls_settings.h

libbrokercat_a_SOURCES += \
	src/source/log.h \
	src/source/log/commit.c src/source/log/commit.h \
	src/source/log/intake.c src/source/log/intake.h \
	src/source/log/loop.c \
	src/source/log/plan.c src/source/log/plan.h \
	src/source/log/state.c src/source/log/state.h \
	src/source/log/tail.c src/source/log/tail.h

libbrokercat_a_SOURCES += \
	src/source/reader/account.c src/source/reader/account.h \
	src/source/reader/accounts.c src/source/reader/accounts.h \
	src/source/reader/capture.c src/source/reader/capture.h \
	src/source/reader/cutter.c src/source/reader/cutter.h \
	src/source/reader/fingerprint.c src/source/reader/fingerprint.h \
	src/source/reader/foreign.c src/source/reader/foreign.h \
	src/source/reader/inlet.c src/source/reader/inlet.h \
	src/source/reader/input.h \
	src/source/reader/layers.c src/source/reader/layers.h \
	src/source/reader/place.c src/source/reader/place.h \
	src/source/reader/reader.c src/source/reader/reader.h \
	src/source/reader/recognise.c src/source/reader/recognise.h \
	src/source/reader/values.c src/source/reader/values.h

libbrokercat_a_SOURCES += \
	src/source/file/file.c src/source/file/file.h \
	src/source/file/follow.c src/source/file/follow.h \
	src/source/file/own.c src/source/file/own.h \
	src/source/file/path.c src/source/file/path.h \
	src/source/file/pipe.c src/source/file/pipe.h \
	src/source/file/visit.c src/source/file/visit.h \
	src/source/file/walk.c src/source/file/walk.h \
	src/source/file/watch.c src/source/file/watch.h

libbrokercat_a_SOURCES += \
	src/source/azblob/address.c src/source/azblob/address.h \
	src/source/azblob/azblob.c src/source/azblob/azblob.h \
	src/source/azblob/download.c src/source/azblob/download.h \
	src/source/azblob/scope.c src/source/azblob/scope.h \
	src/source/azblob/storage.c src/source/azblob/storage.h \
	src/source/azblob/survey.c src/source/azblob/survey.h \
	src/source/azblob/xml.c src/source/azblob/xml.h

libbrokercat_a_SOURCES += \
	src/source/stomp/acks.c src/source/stomp/acks.h \
	src/source/stomp/browser.c src/source/stomp/browser.h \
	src/source/stomp/census.c src/source/stomp/census.h \
	src/source/stomp/dialect.c src/source/stomp/dialect.h \
	src/source/stomp/drain.c src/source/stomp/drain.h \
	src/source/stomp/frame.c src/source/stomp/frame.h \
	src/source/stomp/headers.c src/source/stomp/headers.h \
	src/source/stomp/intake.c src/source/stomp/intake.h \
	src/source/stomp/link.c src/source/stomp/link.h \
	src/source/stomp/listing.c src/source/stomp/listing.h \
	src/source/stomp/login.c src/source/stomp/login.h \
	src/source/stomp/plan.c src/source/stomp/plan.h \
	src/source/stomp/refusal.c src/source/stomp/refusal.h \
	src/source/stomp/stomp.c src/source/stomp/stomp.h \
	src/source/stomp/subscriber.c src/source/stomp/subscriber.h

libbrokercat_a_SOURCES += \
	src/source/eventhubs/event.c src/source/eventhubs/event.h \
	src/source/eventhubs/eventhubs.h \
	src/source/eventhubs/render.c src/source/eventhubs/render.h \
	src/source/eventhubs/sections.c src/source/eventhubs/sections.h \
	src/source/eventhubs/value.c src/source/eventhubs/value.h
if HAVE_PROTON
libbrokercat_a_SOURCES += \
	src/source/eventhubs/address.c src/source/eventhubs/address.h \
	src/source/eventhubs/amqp.c src/source/eventhubs/amqp.h \
	src/source/eventhubs/condition.c src/source/eventhubs/condition.h \
	src/source/eventhubs/eventhubs.c \
	src/source/eventhubs/extent.c src/source/eventhubs/extent.h \
	src/source/eventhubs/hub.c src/source/eventhubs/hub.h \
	src/source/eventhubs/iothub.c src/source/eventhubs/iothub.h \
	src/source/eventhubs/node.c src/source/eventhubs/node.h \
	src/source/eventhubs/receiver.c src/source/eventhubs/receiver.h
endif

libbrokercat_a_SOURCES += src/source/kafka/kafka.h
if HAVE_RDKAFKA
libbrokercat_a_SOURCES += \
	src/source/kafka/client.c src/source/kafka/client.h \
	src/source/kafka/config.c src/source/kafka/config.h \
	src/source/kafka/group.c src/source/kafka/group.h \
	src/source/kafka/kafka.c \
	src/source/kafka/login.c src/source/kafka/login.h \
	src/source/kafka/record.c src/source/kafka/record.h \
	src/source/kafka/topic.c src/source/kafka/topic.h
endif

if HAVE_GRPC
libbrokercat_a_SOURCES += \
	src/source/google/fields.c src/source/google/fields.h \
	src/source/google/name.c src/source/google/name.h \
	src/source/google/service.c src/source/google/service.h
endif

libbrokercat_a_SOURCES += src/source/pubsublite/pubsublite.h
if HAVE_GRPC
libbrokercat_a_SOURCES += \
	src/source/pubsublite/assignment.c \
	src/source/pubsublite/client.h \
	src/source/pubsublite/commit.c \
	src/source/pubsublite/endpoint.c src/source/pubsublite/endpoint.h \
	src/source/pubsublite/inquiry.c \
	src/source/pubsublite/pubsublite.c \
	src/source/pubsublite/reading.c
endif

libbrokercat_a_SOURCES += src/source/pubsub/pubsub.h
if HAVE_GRPC
libbrokercat_a_SOURCES += \
	src/source/pubsub/errands.c src/source/pubsub/errands.h \
	src/source/pubsub/pubsub.c \
	src/source/pubsub/pull.c src/source/pubsub/pull.h \
	src/source/pubsub/reply.c src/source/pubsub/reply.h \
	src/source/pubsub/session.c src/source/pubsub/session.h
endif

# Each protocol buffer gives a .pb-c.c and its header.
PROTOS = src/net/grpc/rpc.proto src/source/google/timestamp.proto \
	src/source/pubsublite/lite.proto src/source/pubsub/pubsub.proto
EXTRA_DIST += $(PROTOS)
SUFFIXES = .proto .pb-c.c
.proto.pb-c.c:
	$(AM_V_GEN)$(MKDIR_P) src && $(PROTOC_C) -I$(srcdir)/src --c_out=src $<
if HAVE_GRPC
PROTO_CODE = src/net/grpc/rpc.pb-c.c src/source/google/timestamp.pb-c.c \
	src/source/pubsublite/lite.pb-c.c src/source/pubsub/pubsub.pb-c.c
nodist_libbrokercat_a_SOURCES += $(PROTO_CODE)
CLEANFILES += $(PROTO_CODE) $(PROTO_CODE:.c=.h)
$(libbrokercat_a_OBJECTS): $(PROTO_CODE)
endif

libbrokercat_a_SOURCES += \
	src/delivery/checkpoint.c src/delivery/checkpoint.h \
	src/delivery/delivery.c src/delivery/delivery.h \
	src/delivery/document.c src/delivery/document.h \
	src/delivery/durable.c src/delivery/durable.h \
	src/delivery/group.c src/delivery/group.h \
	src/delivery/ledger.c src/delivery/ledger.h \
	src/delivery/pending.c src/delivery/pending.h \
	src/delivery/salvage.c src/delivery/salvage.h \
	src/delivery/scroll.c src/delivery/scroll.h \
	src/delivery/sink.c src/delivery/sink.h \
	src/delivery/spelling.c src/delivery/spelling.h \
	src/delivery/state.c src/delivery/state.h \
	src/delivery/uptake.c src/delivery/uptake.h

libbrokercat_a_SOURCES += \
	src/pipeline/conveyor.c src/pipeline/conveyor.h \
	src/pipeline/courier.c src/pipeline/courier.h \
	src/pipeline/crew.c src/pipeline/crew.h \
	src/pipeline/pipeline.c src/pipeline/pipeline.h \
	src/pipeline/recipe.c src/pipeline/recipe.h \
	src/pipeline/recipe_parts.h \
	src/pipeline/record.c src/pipeline/record.h \
	src/pipeline/signals.c src/pipeline/signals.h \
	src/pipeline/stencil.c src/pipeline/stencil.h \
	src/pipeline/transform.c src/pipeline/transform.h

libbrokercat_a_SOURCES += \
	src/cli/clashes.c src/cli/clashes.h \
	src/cli/console.c src/cli/console.h \
	src/cli/declared.c src/cli/declared.h \
	src/cli/help.c src/cli/help.h \
	src/cli/job.c src/cli/job.h \
	src/cli/options.c src/cli/options.h
